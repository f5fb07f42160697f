"""The spacecraft game, as the bench and the environments use it."""

import numpy as np

from evadebench_configs.support.errors import BenchError
from evadebench_configs.orbit import (
    END_TIME,
    INTERCEPTOR_SPEED,
    TARGET_SPEED,
    OrbitScenario,
)
from evadebench_decision.engagement import FLYING, GRAVITY, Doubles, Engagement, Integers, vector
from evadebench_decision.orbit import flight, opponents
from evadebench_decision.orbit.dynamics import (
    DEFENDER,
    HIT_DISTANCE,
    INTERCEPTOR,
    TARGET,
)
from evadebench_proto.bench_pb2 import Command, Layout, Series, View, WorldState

PLAYERS = ("target", "defender", "interceptor")
# Eq. 43 to 46, whose values the paper does not give. A step pays within about 1, and the ending
# outweighs that 200 steps ahead: 10 > 1 / 0.99 ** 200.
SHAPING_SCALE, SHAPING_POWER, SHAPING_DISCOUNT, ENDING_REWARD = 100.0, 0.5, 0.99, 10.0
_HOLD = np.empty(0)
_ACCELERATIONS, _MISSES = "acceleration [m/s²]", "zero-effort miss [m]"


class Orbit(Engagement):
    """Runs of one spacecraft scenario."""

    name = "orbit"
    observation_names = (
        "time",
        *(
            f"{player}_{what}"
            for what in ("x", "y", "velocity", "acceleration")
            for player in PLAYERS
        ),
    )
    action_names = ("target", "defender")
    reward_names = ("margin", "paper", "sparse")
    layout = Layout(
        views=[View(title="Tracks", across=0, up=1, across_label="x", up_label="y")],
        series=[
            Series(name="range_m", label="range", panel="range [m]"),
            *(
                Series(name=f"{who}_acceleration", label=who, panel=_ACCELERATIONS)
                for who in PLAYERS
            ),
            *(
                Series(name=f"{who}_zero_effort_miss_m", label=who, panel=_MISSES, logarithmic=True)
                for who in PLAYERS[:2]
            ),
            Series(
                name="observation_error_m", label="observed y", panel="observed less true y [m]"
            ),
        ],
    )

    def __init__(self, scenario: OrbitScenario, size: int = 1) -> None:
        super().__init__(flight.RUN, size)
        runs, noise = self.runs, scenario.noise
        target, defender, interceptor = scenario.target, scenario.defender, scenario.interceptor
        runs["limits"] = GRAVITY * target.max_g, GRAVITY * defender.max_g, 0
        runs["lags"] = target.time_constant, defender.time_constant, interceptor.time_constant
        runs["noise"] = noise.los, noise.velocity, noise.acceleration
        runs["step"], runs["period"] = scenario.step, scenario.ticks_in(scenario.decision_period)
        runs["law"] = opponents.LAWS.index(interceptor.law)
        runs["tie_is_hit"] = scenario.tie == "hit"
        runs["switch_distance"] = interceptor.switch_distance
        runs["evasion_weight"] = opponents.evasion_weight(*runs["lags"][0, :0:-1])
        self._intervals = np.array(
            (
                defender.distance,
                (defender.offset, defender.offset),
                interceptor.offset,
                np.multiply(GRAVITY, interceptor.max_g),
                (0, 1),  # the square wave's phase
            )
        )
        self._fingerprint: Doubles = runs[:1].view(np.float64)[:9]

    def start(self, which: Integers, seeds: Integers) -> None:
        flight.start(self.runs, self.observations, which, seeds, self._intervals)

    def fly(self, action: Doubles | None, until: int, recognition: float) -> int:
        return flight.fly(
            self.runs, self.observations, 0, _HOLD if action is None else action, until
        )

    def step(self, actions: Doubles, reward: str) -> Doubles:
        flying = self.runs["outcome"] == FLYING
        before = self._potential() if reward == "paper" else 0
        self._fly_all(actions)
        ended, escaped = flying & (self.runs["outcome"] != FLYING), self.escaped()
        if reward == "margin":
            return np.asarray(ended * (escaped + self._margin()) if ended.any() else 0.0 * ended)
        ending = ended * np.where(escaped, ENDING_REWARD, -ENDING_REWARD)
        if reward == "sparse":
            return np.asarray(ending)
        return np.asarray(ending + flying * (SHAPING_DISCOUNT * self._potential() - before))

    def _fly_all(self, actions: Doubles) -> None:
        flight.step(self.runs, self.observations, actions)

    def _potential(self) -> Doubles:
        of_target, of_defender = (np.abs(self.runs["misses"].T) / SHAPING_SCALE) ** SHAPING_POWER
        return np.asarray(of_target - of_defender)

    def _margin(self) -> Doubles:
        """Return, from 0 to 1, how far off course the defender left the interceptor.

        A half is just as far as it can make up in the time left. Unlike the miss, which is 0 for
        every hit, this tells a near escape from a hopeless one.
        """
        runs = self.runs
        spare = np.maximum(runs["limits"][:, INTERCEPTOR] - runs["limits"][:, TARGET], 0)
        recoverable = spare * (END_TIME - runs["pass_time"]) ** 2 / 2 + HIT_DISTANCE
        return np.where(runs["killed"], 1.0, runs["lead"] / (runs["lead"] + recoverable))

    def command(self, command: Command) -> None:
        raise BenchError("the spacecraft game has no flares and no turns to command")

    def report(self, world: WorldState) -> None:
        run = self.runs[0]
        world.tick = int(run["tick"])
        xs, motions = flight.along_x(run), run["motion"].tolist()
        for player in (TARGET, INTERCEPTOR, DEFENDER):
            speed = INTERCEPTOR_SPEED if player == INTERCEPTOR else TARGET_SPEED
            world.bodies.add(
                kind=PLAYERS[player],
                position=vector(xs[player], motions[player][0], 0),
                velocity=vector(speed, motions[player][1], 0),
                chased=player == TARGET,
            )
        error = float(self.observations[0, 4 + INTERCEPTOR] - np.float32(motions[INTERCEPTOR][0]))
        accelerations = (motion[2] for motion in motions)
        distance = abs(xs[INTERCEPTOR] - xs[TARGET])
        world.series.extend((distance, *accelerations, *run["misses"].tolist(), error))

    def figures(self, run: int) -> dict[str, float]:
        own = self.runs[run]
        of_target, of_defender = np.abs(own["misses"]).tolist()
        figures = {"defender_miss_m": of_defender, "interceptor_killed": float(own["killed"])}
        if not own["killed"]:
            figures |= {"miss_distance_m": of_target, "closest_approach_s": END_TIME}
        return figures

    def fingerprint(self) -> Doubles:
        return self._fingerprint
