"""Views of an aircraft among flares, with the image loop's `p` for each, to fit a seeker to."""

import math
from collections.abc import Iterator

import numpy as np

from evadebench.environment import ImageLoop
from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_decision.flares.baselines import HOLD, follow_script, new_script
from evadebench_decision.flares.dynamics import THE_AIRCRAFT
from evadebench_decision.flares.seeker import in_frame, offset_of
from evadebench_decision.flares.simulation import Flares
from evadebench_decision.simulation import FLYING, Record, Records
from evadebench_proto.bench_pb2 import WorldState
from evadebench_proto.module import THE_END

START_RANGES = (250.0, 8000.0)  # [m]
INTERVALS = (0.15, 3.0)  # [s]
COUNTS = (1, 1, 1, 1, 2, 2, 3, 5, 10)
AXIS_SHARE = 0.7  # of a velocity's components, which are not 0
SCATTERED_SHARE = 0.3  # of scripts, whose every flare has its own velocity
# The last few draws before the aircraft or the flare leaves the frame settle most runs, so every
# frame with either near the edge is rendered. The others are many and much alike, so a share is.
EDGE = 0.8  # of the way from the frame's centre
SHARE_WITHIN_EDGE = 0.15  # under a single flare; less under more
CLEAR_FRAMES_PER_RUN = 0.5  # Without a flare they decide nothing, and are fitted for the plots.


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _random_velocity(random: np.random.Generator) -> list[float]:
    """Any velocity can come, but most often as users sweep: at full speed, or along an axis."""
    direction = random.standard_normal(3)
    direction[random.random(3) >= AXIS_SHARE] = 0
    speed = MAX_RELEASE_SPEED * min(random.uniform(0, 2.5), 1)
    return list(speed * direction / max(math.hypot(*direction), 1e-9))


def random_script(random: np.random.Generator, distance: float) -> Record:
    """Return one flare, a burst or a timer, early or late in a run.

    Args:
        random: Draws the script.
        distance: The range at the start of the run [m].
    """
    nearest, farthest = START_RANGES
    farthest = min(max(1.1 * distance, nearest), farthest)
    return new_script(
        start_range=_log_uniform(random, nearest, farthest),
        velocity=_random_velocity(random),
        count=int(random.choice(COUNTS)),
        interval=_log_uniform(random, *INTERVALS),
    )


def _is_at_edge(run: Record, flares: Records) -> bool:
    for which in (THE_AIRCRAFT, int(run["brightest"])):
        right, up = in_frame(run, offset_of(run, flares, which))
        if max(abs(right), abs(up)) > EDGE:
            return True
    return False


def views_of_run(
    game: Flares, loop: ImageLoop, seed: int, random: np.random.Generator
) -> Iterator[float]:
    """Fly one run under a random script, and yield the image loop's `p` at some of its frames.

    Args:
        game: A batch of one, which stands at the frame while its `p` is yielded. Its own seeker
            steers, since any seeker that is about right leads to the same kinds of view.
        loop: The scene and the detector.
        seed: The run's.
        random: Draws the script, and which frames are rendered.
    """
    game.start(np.zeros(1, np.int64), np.array([seed]))
    run = game.runs[0]
    observation = game.observations[0]
    script = random_script(random, float(observation[0]))
    share = SHARE_WITHIN_EDGE / math.sqrt(script["count"])
    scatters = random.random() < SCATTERED_SHARE
    clear_range = -1.0  # [m] The first frame within it that has no flare is rendered.
    if random.random() < CLEAR_FRAMES_PER_RUN:
        clear_range = _log_uniform(random, 50, max(observation[0], 50))
    while run["outcome"] == FLYING:
        if run["aircraft_in_view"]:
            if run["brightest"] >= 0:
                wanted = random.random() < share or _is_at_edge(run, game.flares[0])
            else:
                wanted = observation[0] < clear_range
                if wanted:
                    clear_range = -1.0
            if wanted:
                world = WorldState()
                game.report(world)
                yield loop(seed, world)
        action = HOLD.copy()
        if run["tick"] % run["period"] == 0:
            follow_script(script, observation, action)
        releases = action[3] > 0
        if releases and scatters:
            script["velocity"] = _random_velocity(random)
        if releases or run["oldest"] < run["released"]:  # A flare burns, so every frame counts.
            game.fly(action, until=run["tick"] + 1)
        else:
            game.fly(action, until=THE_END)
