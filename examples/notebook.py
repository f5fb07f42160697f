"""Cells for a notebook. They also run as a script, which writes to out/."""

# %%
import matplotlib.pyplot as plt
import pandas

import evadebench

result = evadebench.run("head-on", seed=3, record="out/head-on.mcap", force=True)
print(result.verdict)

# %%
recording = evadebench.load("out/head-on.mcap")
ticks = pandas.DataFrame(recording.columns)
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5))
ticks.plot("time_s", "recognition", ax=left)
right.imshow(recording.frame(result.ticks - 30), cmap="gray")
figure.savefig("out/head-on.png")


# %%
def eager(observation):
    return [0, -1, 0, 1 if observation[0] < 1500 else -1]


rows = evadebench.campaign(
    "head-on",
    100,
    "out/campaign",
    policy=["learned", eager],
    settings={"seeker": "fitted"},
    force=True,
)
print(pandas.DataFrame(rows)[["policy", "escape_rate", "escape_ci95", "mean_flares"]])
print(pandas.read_csv(rows.runs_csv).groupby("policy").miss_distance_m.median())
