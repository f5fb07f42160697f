"""The schemas of training recipes."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field

from evadebench_configs.fields import FROM_LIST, Fraction, Settings, between

Count = Annotated[int, between(1, 10**10)]
LearningRate = Annotated[float, between(1e-7, 1)]
Batch = Annotated[int, between(2, 10**6)]
Deviation = Annotated[float, between(0, 10)]
Tables = Annotated[tuple[dict[str, Any], ...], FROM_LIST, Field(max_length=64)]

# By key, the name that it had in the first release. Files and `--set` may use either.
EARLIER_KEYS = {"gae_lambda": "trace_decay"}


class Recipe(Settings):
    """What every recipe has."""

    format: Literal[1] = 1
    """The version of this file format."""
    description: str = ""
    """One line on what the recipe makes."""
    threads: Annotated[int, between(0, 1024)] = 1
    """For torch, NumPy and the simulation; 0 takes every core."""


class DetectorRecipe(Recipe):
    """Render frames, and train the slim YOLOv5 on them from scratch."""

    method: Literal["yolo"]
    frames: Annotated[int, between(32, 10**6)]
    """To train on."""
    test_frames: Annotated[int, between(16, 10**6)]
    """Unseen ones, for the scores on the card."""
    epochs: Count
    """Passes over the frames."""
    batch: Annotated[int, between(2, 1024)]
    """Frames in each gradient step."""
    learning_rate: LearningRate
    """The optimiser's step size."""
    full_contrast: Annotated[float, between(0.001, 1)]
    """An object's target score is its contrast over this, at most 1."""


class FitRecipe(Recipe):
    """Fly the image loop, and fit the "fitted" seeker to its recognition probabilities."""

    method: Literal["fit"]
    scenarios: Annotated[tuple[str, ...], FROM_LIST, Field(min_length=1)]
    """Flown in turn."""
    runs: Count
    """Of each scenario."""
    epochs: Count
    """Passes over the frames of those runs."""


class TuningRecipe(Recipe):
    """Tune the scripts "single", "timer" and "feedback" against the fitted seeker."""

    method: Literal["tune"]
    scenarios: Annotated[tuple[str, ...], FROM_LIST, Field(min_length=1)]
    """Each gets its own tunings."""
    most_flares: Annotated[int, between(1, 1000)]
    """The timer is tuned for each count up to this."""
    flare_costs: Annotated[tuple[Fraction, ...], FROM_LIST]
    """The feedback script is tuned for each of these prices of a flare, in escapes."""
    generations: Count
    """Of the search, each nearer to the best so far."""
    runs: Annotated[int, between(1, 100_000)]
    """For each candidate of a generation."""


class PolicyRecipe(Recipe):
    """What every way of learning a policy has."""

    scenarios: Annotated[Tables, Field(min_length=1)]
    """Each table has `extends` and any changes. Every round flies each equally."""
    view: str = "plain"
    """What the networks are shown, and how their output becomes an action: "plain" scales the
    observation, and the papers' engagements have more."""
    reward: str
    """One of the engagement's rewards, or your own as FILE.py:NAME, relative to the recipe."""
    hidden: Annotated[tuple[Annotated[int, between(1, 4096)], ...], FROM_LIST, Field(max_length=8)]
    """The widths of the hidden layers."""
    layer_norm: bool = False
    """Whether each hidden layer is normalised before its ReLU."""
    rounds: Annotated[int, between(0, 10**10)]
    """A round flies whole episodes, then learns. With 0, the untrained network is saved."""
    episodes_per_round: Annotated[int, between(1, 100_000)]
    """Of each scenario."""
    learning_rate: LearningRate
    """Adam's step size. PPO and evolution strategies lower it as they go."""
    evaluate_every: Count
    """Rounds between evaluations, each of which also saves a checkpoint."""
    evaluation_runs: Annotated[int, between(1, 100_000)]
    """Of each scenario, on seeds apart from those of training and those reserved for results."""
    evaluation_reward: str | None = None
    """One of the engagement's, by which evaluations give their return. Without it, `reward`."""
    evaluation_changes: dict[str, Any] = Field(default_factory=dict)
    """Changes to every scenario, in evaluations only."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the networks learn. "auto" takes a GPU only for DDPG or TD3 with a wide layer."""


class OffPolicyRecipe(PolicyRecipe):
    """DDPG or TD3, with the two papers' additions."""

    method: Literal["ddpg", "td3"]
    batch: Batch
    """Transitions in each gradient step."""
    output: Literal["tanh", "linear"] = "tanh"
    """The actor's last layer. A linear one is clipped to -1 and 1."""
    discount: Fraction
    """Gamma: what a reward is worth for each decision that it lies ahead."""
    buffer: Count
    """The most transitions kept, in each pool."""
    updates_per_step: Annotated[float, between(0.001, 100)] = 1.0
    """Gradient steps for each new transition."""
    exploration: Deviation = 0.1
    """The deviation of the Gaussian noise on actions."""
    noise_correlation: Annotated[float, between(0, 0.999)] = 0.0
    """Of that noise from one decision to the next. Above 0, it is Ornstein-Uhlenbeck noise."""
    shares_ending: bool = False
    """Whether each transition is also paid the last reward of its episode."""
    soft_update: Fraction = 0.005
    """Tau: the share of the way that the target networks move to the live ones in an update."""
    reward_scale: Annotated[float, between(1e-6, 1e6)] = 1.0
    """Multiplies each reward before the critics learn from it."""
    pretraining_rounds: Annotated[int, between(0, 10**10)] = 0
    """The first rounds pay the reward "escape" alone. Only the networks carry over."""
    failure_share: Fraction | None = None
    """Keep escapes and failures in two pools, and take this share of a batch from the second."""
    observation_noise: Deviation = 0.0
    """The deviation of Gaussian noise on the networks' scaled inputs while training."""
    curriculum: Tables = ()
    """Easier stages, each as changes to every scenario, flown before the scenarios themselves."""
    stage_threshold: Deviation = 0.001
    """A stage ends when a round changes the critic's loss by less than this."""
    stage_rounds: Annotated[tuple[Count, Count], FROM_LIST] = (5, 30)
    """The least and the most rounds of a stage."""


class OnPolicyRecipe(PolicyRecipe):
    """Proximal policy optimisation."""

    method: Literal["ppo"]
    batch: Batch
    """Transitions in each gradient step."""
    discount: Fraction
    """Gamma: what a reward is worth for each decision that it lies ahead."""
    epochs: Count = 3
    """Passes over each round."""
    gae_lambda: Fraction = Field(
        default=0.95, validation_alias=AliasChoices("gae_lambda", EARLIER_KEYS["gae_lambda"])
    )
    """Lambda, of generalised advantage estimation. Its earlier name, `trace_decay`, works too."""
    exploration: Annotated[float, between(0.001, 10)] = 0.5
    """The deviation of the noise on actions at the start. It is then learned."""


class EvolutionRecipe(PolicyRecipe):
    """Evolution strategies: each episode is flown by its own disturbed copy of the network."""

    method: Literal["es"]
    exploration: Annotated[float, between(0.001, 10)] = 0.05
    """The deviation of the noise on the weights. It falls to a third by the end."""


AnyRecipe = (
    DetectorRecipe | FitRecipe | TuningRecipe | OffPolicyRecipe | OnPolicyRecipe | EvolutionRecipe
)

METHODS: dict[str, type[AnyRecipe]] = {
    "ddpg": OffPolicyRecipe,
    "td3": OffPolicyRecipe,
    "ppo": OnPolicyRecipe,
    "es": EvolutionRecipe,
    "yolo": DetectorRecipe,
    "fit": FitRecipe,
    "tune": TuningRecipe,
}
