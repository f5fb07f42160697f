"""`evadebench test`: many scenarios against their [expect]."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from evadebench.links.local import Models
from evadebench.loop import Loop, prepare
from evadebench.result import Tally
from evadebench_configs.errors import EvadebenchError, InputError
from evadebench_configs.outputs import write_text
from evadebench_configs.scenario import SCENARIOS, load_scenario
from evadebench_proto.bench_pb2 import Setup


@dataclass(frozen=True)
class Case:
    """One scenario's verdict: passed, failed, error, or skipped for having nothing to check."""

    name: str
    verdict: str
    notes: Sequence[str]
    seconds: float
    exit_status: int = 0


def find_scenarios(words: Sequence[str]) -> list[str]:
    """Return the scenarios named, with each folder's `.toml` files at any depth."""
    if not words:
        return [name for name in SCENARIOS.shipped if load_scenario(name).expect]
    found = []
    for word in words:
        if word in SCENARIOS.shipped or not Path(word).is_dir():
            found.append(word)
            continue
        files = sorted(path for path in Path(word).rglob("*") if path.suffix.lower() == ".toml")
        # An editor's or a Mac's hidden twin of a file is no scenario.
        if not (inside := [str(path) for path in files if not path.name.startswith(".")]):
            raise InputError(f"{word}: holds no .toml file.")
        found += inside
    return found


def files_of(sources: Sequence[str]) -> list[Path]:
    """Return the scenarios' files, and those that they extend."""
    files = [Path(source) for source in sources if source not in SCENARIOS.shipped]
    for source in sources:
        with suppress(InputError):  # Its own case reports that.
            files += SCENARIOS.files(source)
    return files


def fly_cases(sources: Sequence[str], models: Models) -> Iterator[Case]:
    """Fly each scenario in this process. One that is broken does not stop the rest."""
    link = models.local_link()
    for source in sources:
        started, status = time.perf_counter(), 0
        try:
            scenario = load_scenario(source)
            setup = Setup(scenario_json=scenario.model_dump_json(), seed=scenario.seed)
            tally = Tally(prepare(link, source, scenario, setup))
            Loop(link, scenario, scenario.seed, [tally]).fly()
            notes = tally.result().missed_expectations
            verdict, status = ("failed", 1) if notes else ("passed", 0)
            if not scenario.expect or not scenario.expect.model_dump(exclude_none=True):
                verdict, notes = "skipped", [f"It has no [expect]. {tally.result().verdict}"]
        except EvadebenchError as error:
            verdict, notes, status = "error", str(error).splitlines(), error.exit_status
        yield Case(source, verdict, notes, time.perf_counter() - started, status)


def _legal(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def write_junit(path: Path, cases: Sequence[Case]) -> None:
    """Write the cases as one JUnit suite."""
    tags = {"failed": "failure", "error": "error", "skipped": "skipped"}
    verdicts = [case.verdict for case in cases]
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites,
        "testsuite",
        name="evadebench",
        tests=str(len(cases)),
        failures=str(verdicts.count("failed")),
        errors=str(verdicts.count("error")),
        skipped=str(verdicts.count("skipped")),
        time=f"{sum(case.seconds for case in cases):.3f}",
    )
    for case in cases:
        attributes = {
            "classname": "evadebench",
            "name": _legal(case.name),
            "time": f"{case.seconds:.3f}",
        }
        element = ElementTree.SubElement(suite, "testcase", attributes)
        if case.verdict in tags:
            ElementTree.SubElement(
                element, tags[case.verdict], message=_legal(" ".join(case.notes))
            )
    ElementTree.indent(suites)
    write_text(
        path, '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(suites, "unicode")
    )
