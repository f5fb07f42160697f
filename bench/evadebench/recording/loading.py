"""`evadebench.load`: a recording as NumPy arrays."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from evadebench.core.result import RunResult, Tally
from evadebench.core.tick import Tick
from evadebench.core.trace import Doubles
from evadebench.recording.reader import Reader
from evadebench_configs.support.outputs import PathLike
from evadebench_decision.declaration import TIMED_PARTS
from evadebench_decision.registry import engagement_of
from evadebench_proto.bench_pb2 import Box
from evadebench_proto.module import ROLES, Pixels


class _Contents(NamedTuple):
    """All that one pass through a recording gathers."""

    columns: dict[str, Doubles]
    tracks: dict[str, Doubles]
    events: list[tuple[float, str]]
    result: RunResult


class Recording(Reader):
    """One recorded run. Opening it reads next to nothing; each array is read on first use."""

    def __len__(self) -> int:
        return self.last_tick + 1

    @cached_property
    def _numbered_kinds(self) -> set[str]:
        return {body.name for body in engagement_of(self.scenario).bodies if body.is_numbered}

    def rows(self) -> Iterator[tuple[Tick, dict[str, float]]]:
        """Yield each tick with its numbers by column name. NaN stands for one that it lacks."""
        names = [series.name for series in self.header.modules["decision"].ready.layout.series]
        numbered = self._numbered_kinds
        for tick, following in pairwise(chain(self.ticks(pictures=False), [None])):
            assert tick
            world = tick.world
            report = tick.report
            row = {"tick": world.tick, "time_s": round(world.tick * self.scenario.tick, 9)}
            row |= zip(names, world.series, strict=False)
            for body in world.bodies:
                if body.kind not in numbered:
                    row[f"{body.kind}_x_m"] = body.position.x
                    row[f"{body.kind}_y_m"] = body.position.y
                    row[f"{body.kind}_z_m"] = body.position.z
            if self.scenario.uses_images:
                row["detector_probability"] = (
                    tick.recognition.probability if tick.recognition else math.nan
                )
            row |= {
                "stale": int(report.stale),
                "overrun": int(report.overrun),
                "wall_s": report.wall_s,
            }
            row |= self._latencies(tick, following)
            if self.header.setup.wants_steps:
                row |= self._step(tick, following)
            yield tick, row

    def _step(self, tick: Tick, following: Tick | None) -> dict[str, float]:
        """Return what the policy saw and did at a tick, and its reward for the decision before."""
        engagement = engagement_of(self.scenario)
        step = tick.world.step
        observation = dict(zip(engagement.observation_names, step.observation, strict=False))
        action = {}
        if following:
            action = dict(zip(engagement.actions, following.world.step.action, strict=False))
        row = {}
        for name in engagement.observation_names:
            row[f"observation_{name}"] = observation.get(name, math.nan)
        for name in engagement.actions:
            row[f"action_{name}"] = action.get(name, math.nan)
        row["reward"] = step.reward if step.HasField("reward") else math.nan
        return row

    def _latencies(self, tick: Tick, following: Tick | None) -> dict[str, float]:
        """Return a tick's times [ms]. Those of its decision are reported in the following one."""
        seconds = dict(tick.report.latency_s)
        if following and following.world.policy_s:
            seconds["policy"] = following.world.policy_s[0]
        if following and following.world.charged_s:
            seconds["charged"] = following.world.charged_s[0]
        parts = [part for part in TIMED_PARTS if part not in ROLES or part in self.scenario.roles]
        row = {f"{part}_latency_ms": 1000 * seconds.get(part, math.nan) for part in parts}
        return row | {"missed_decisions": tick.world.missed_decisions}

    @cached_property
    def _contents(self) -> _Contents:
        columns: dict[str, array[float]] = defaultdict(lambda: array("d"))
        tracks: dict[str, array[float]] = defaultdict(lambda: array("d"))
        tally = Tally(self.header)
        events: list[tuple[float, str]] = []
        for tick, row in self.rows():
            tally.tick(tick)
            events += ((row["time_s"], event.caption) for event in tick.report.events)
            for name, value in row.items():
                columns[name].append(value)
            for body in tick.world.bodies:
                name = body.kind
                if name in self._numbered_kinds:
                    name = f"{body.kind} {body.number}"
                tracks[name].extend(
                    (row["time_s"], body.position.x, body.position.y, body.position.z)
                )
        return _Contents(
            columns={name: np.array(values) for name, values in columns.items()},
            tracks={name: np.reshape(values, (-1, 4)) for name, values in tracks.items()},
            events=events,
            result=tally.result(),
        )

    @property
    def columns(self) -> dict[str, Doubles]:
        """One value for each tick, by name. `pandas.DataFrame` takes this as it is."""
        return self._contents.columns

    @property
    def tracks(self) -> dict[str, Doubles]:
        """Rows of time [s], x, y and z [m] for each body: "aircraft", "flare 0" and so on."""
        return self._contents.tracks

    @property
    def events(self) -> list[tuple[float, str]]:
        """The time [s] and caption of each event that fired."""
        return self._contents.events

    @property
    def result(self) -> RunResult:
        """What the run reported."""
        return self._contents.result

    def frame(self, tick: int) -> Pixels | None:
        """Return the grey levels that the detector got at a tick, if it got any."""
        self.require_frames()
        seen = self.tick(tick).seen
        return seen.pixels if seen else None

    def boxes(self, tick: int) -> list[Box]:
        """Return what the detector found at a tick."""
        recognition = self.tick(tick, pictures=False).recognition
        return list(recognition.boxes) if recognition else []


def load(recording: PathLike) -> Recording:
    """Open a `recording`: the MCAP file of a run, whole or cut short."""
    return Recording(recording)
