"""The timing of one run, as a line of a campaign's `timings.jsonl`. See docs/campaigns.md."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evadebench.core.durations import Durations, latency_ms
from evadebench.core.tick import Tick, Watcher
from evadebench_configs.support.errors import InputError
from evadebench_proto.module import MICROSECONDS

MOST_LINE_BYTES = 50_000_000


class Charges(Watcher):
    """Gathers the latency [s] that each action of a run is charged."""

    def __init__(self) -> None:
        self.seconds: list[float] = []

    def tick(self, tick: Tick) -> None:
        self.seconds += tick.world.charged_s


@dataclass(frozen=True)
class Timing:
    """What wall time did to one run."""

    durations: Mapping[str, Durations]  # keyed as a result's `latency_ms`
    hosts: Mapping[str, str]  # by role
    pace: float | None
    late: Mapping[str, Mapping[str, float]]  # as a result has it
    stale_ticks: int
    measured: Sequence[float]  # [s] that each action was charged, if the latency is measured
    source: str = ""  # FILE:NUMBER, once it is read from one

    def line(self, number: int, seed: int, digest: str) -> str:
        """Return it as a line, for the campaign's run with this `number`, `seed` and `digest`."""
        values = {
            "number": number,
            "seed": seed,
            "digest": digest,
            "hosts": self.hosts,
            "pace": self.pace,
            "late": self.late,
            "stale_ticks": self.stale_ticks,
            "latency_ms": latency_ms(self.durations),
            "bins": {name: sorted(one.counts.items()) for name, one in self.durations.items()},
            "measured_us": [round(seconds * MICROSECONDS) for seconds in self.measured],
        }
        return json.dumps(values, separators=(",", ":")) + "\n"


@dataclass(frozen=True)
class SavedTiming:
    """A line that has been read."""

    number: int
    seed: int
    digest: str
    timing: Timing
    end: int  # [bytes] into the file


def _parse(line: bytes, path: Path, end: int) -> SavedTiming:
    values = json.loads(line)
    durations = {}
    for name, bins in values["bins"].items():
        counts = Counter({int(number): int(count) for number, count in bins})
        durations[name] = Durations(counts, values["latency_ms"][name]["max"] / 1000)
    late = {
        culprit: {"overruns": int(one["overruns"]), "worst_ms": float(one["worst_ms"])}
        for culprit, one in values["late"].items()
    }
    measured = [count / MICROSECONDS for count in values["measured_us"]]
    if not all(0 <= seconds < 1e6 for seconds in measured):
        raise ValueError("no latency")
    timing = Timing(
        durations=durations,
        hosts={role: str(host) for role, host in values["hosts"].items()},
        pace=values["pace"] and float(values["pace"]),
        late=late,
        stale_ticks=int(values["stale_ticks"]),
        measured=measured,
        source=f"{path}:{values['number']}",
    )
    return SavedTiming(int(values["number"]), values["seed"], values["digest"], timing, end)


def read_timings(path: Path) -> Iterator[SavedTiming]:
    """Yield each line of the file at a `path`, but for a last one that was cut short."""
    with path.open("rb") as file:
        lines = iter(lambda: file.readline(MOST_LINE_BYTES), b"")
        for place, line in enumerate(lines, start=1):
            try:
                saved = _parse(line, path, file.tell())
            except ValueError, LookupError, TypeError, AttributeError, RecursionError:
                if line.endswith(b"\n") or len(line) == MOST_LINE_BYTES:
                    fault = f"line {place} is not as a campaign writes its timings"
                    raise InputError(f"{path}: {fault}.") from None
            if not line.endswith(b"\n"):
                return
            yield saved


def measured_latencies(source: str | os.PathLike[str], seed: int) -> Sequence[float]:
    """Return the latencies [s] at a `source`, FILE:NUMBER, which must be a run of this `seed`."""
    file, _, number = os.fspath(source).rpartition(":")
    if not (file and number.isdecimal() and len(number) < 20):
        raise InputError(f'--latencies takes FILE:NUMBER, as a report gives it, not "{source}".')
    try:
        found = next((one for one in read_timings(Path(file)) if one.number == int(number)), None)
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}.") from None
    if not found or not found.timing.measured:
        raise InputError(f"{file}: has no measured latencies of run {number}.")
    if found.seed != seed:
        raise InputError(f"{file}: run {number} has the seed {found.seed}. Give that with --seed.")
    return found.timing.measured
