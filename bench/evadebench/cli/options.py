"""Options that several commands have, and the way that they print results."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Argument, Exit, Option

from evadebench.progress import discard_output

if TYPE_CHECKING:
    from evadebench.core.result import RunResult

# Exit statuses:
EXPECTATION_FAILED = 1
BENCH_FAILED = 3

ScenarioArgument = Annotated[str, Argument(help="A file, or a name from `evadebench list`.")]
Policy = Annotated[
    str | None, Option(metavar="P", help="A shipped name, FILE.onnx or FILE.py:NAME.")
]
Detector = Annotated[Path | None, Option(metavar="FILE", help="Another YOLO detector, as ONNX.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where the detector runs.")]
Seed = Annotated[int | None, Option(metavar="N", help="In place of the scenario's seed.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one key, such as aircraft.speed=250."),
]
Pace = Annotated[
    float | None, Option(metavar="FACTOR", help="1 is real time. Without it, as fast as it can.")
]
Listen = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Admit remote modules and consoles. Needs --keys.")
]
Remote = Annotated[
    list[str] | None, Option(metavar="MODULE", help="Wait for decision, scene, detector or all.")
]
Lab = Annotated[
    Path | None, Option(metavar="FILE", help="Start the modules on the machines that it lists.")
]
Connect = Annotated[str | None, Option(metavar="HOST:PORT", help="The bench's address.")]
Keys = Annotated[Path | None, Option(metavar="DIR", help="Made by `evadebench keys`.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write, or to go on with.")]
Workers = Annotated[int | None, Option(metavar="N", help="Local processes. Default: every core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to send work to.")]
ColumnWidth = Annotated[
    float | None, Option(metavar="INCHES", help="Make the figures fit a paper's column.")
]
Force = Annotated[bool, Option("--force", help="Overwrite what is there.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]


def _rounded(number: float) -> str:
    """Return three digits of a number, or all of a larger one's whole part."""
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


class Results:
    """Standard output."""

    stream: TextIO = sys.stdout
    failure: OSError | None = None  # why it took no more, unless its reader had simply left

    def lines(self, *lines: object) -> None:
        """Print lines for people. A terminal that lacks a character gets an escape for it."""
        encoding = self.stream.encoding or "utf-8"
        text = "\n".join(map(str, lines)).encode(encoding, "backslashreplace").decode(encoding)
        try:
            print(text, file=self.stream, flush=True)
        except OSError as error:  # The command still has its files to write.
            if not isinstance(error, BrokenPipeError):
                self.failure = error
            discard_output(self.stream.fileno())

    def json(self, value: Any) -> None:
        """Print one `value` of plain numbers, texts, lists and dictionaries as JSON."""
        self.lines(json.dumps(value, indent=2, allow_nan=False))

    def table(self, rows: Sequence[Sequence[object]]) -> None:
        """Print `rows` of equal length in columns. A cell that is None is left empty."""
        cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        padded = [map(str.ljust, row, widths, strict=True) for row in cells]
        self.lines(*("  ".join(row).rstrip() for row in padded))

    def findings(self, checks: Iterable[tuple[bool, str]]) -> None:
        """Print checks as they are made, and exit with 1 if any failed.

        Args:
            checks: For each, whether it passed, and a sentence that says what was found.
        """
        passes = []
        for passed, finding in checks:
            self.lines(f"{'ok' if passed else 'FAILED':<8}{finding}")
            passes.append(passed)
        raise Exit(0 if all(passes) else EXPECTATION_FAILED)

    def run(self, result: RunResult) -> None:
        """Print the outcome and the timing in a run's `result`."""
        from evadebench.core.lateness import in_words

        speed = result.sim_time_s / max(result.loop_wall_s, 1e-9)
        counts = {
            "missed decisions": result.missed_decisions,
            "overruns": result.overruns,
            "stale": result.stale_ticks,
            "late replies": result.dropped_replies,
        }
        trouble = "".join(f", {count} {name}" for name, count in counts.items() if count)
        lines = [
            result.title,
            result.verdict,
            f"{result.ticks} ticks in {result.loop_wall_s:.2f} s ({speed:.3g}x real time){trouble}",
        ]
        if result.decision_period_s:
            lines[-1] += f"; a decision every {result.decision_period_s:g} s"
        for title, statistic in (("Median", "p50"), ("p99", "p99"), ("Worst", "max")):
            times = (f"{name} {_rounded(ms[statistic])}" for name, ms in result.latency_ms.items())
            lines.append(f"{title} ms: {', '.join(times)}")
        for culprit, late in result.late.items():
            line = f"Late: {in_words(culprit)} caused {late['overruns']} of the overruns"
            if late["worst_ms"]:
                line += f", and was {_rounded(late['worst_ms'])} ms late at worst"
            lines.append(line)
        if result.complete:
            lines.append(f"Digest {result.digest}")
        self.lines(*lines)


results = Results()


def settings_of(assignments: Sequence[str] | None) -> dict[str, object]:
    """Return the values of `--set`'s KEY=VALUE `assignments`. Of two for a key, the later wins."""
    from evadebench_configs.loader import parse_value, split_assignment

    pairs = (split_assignment(text, "--set") for text in assignments or ())
    return {key: parse_value(value) for key, value in pairs}
