"""`evadebench test`: many scenarios against their [expect]."""

import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from evadebench.checks.flyers import on_hardware, supervised
from evadebench.core.pacer import check_pace
from evadebench.core.result import RunResult
from evadebench.links.local import Models
from evadebench.links.placement import Placement
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import EvadebenchError, InputError, printable
from evadebench_configs.support.outputs import write_text
from evadebench_decision.scenarios import SCENARIOS, load_scenario
from evadebench_proto.module import ROLES


@dataclass(frozen=True)
class Case:
    """One scenario's verdict: passed, failed, error, or skipped for having nothing to check."""

    name: str
    verdict: str
    notes: Sequence[str]  # why it did not pass, and what else its run had to say
    seconds: float  # of wall time
    exit_status: int = 0


def find_scenarios(words: Sequence[str]) -> list[str]:
    """Return the scenarios that a command line names.

    Args:
        words: Shipped names, files, and folders, whose `.toml` files at any depth are taken. With
            none, the shipped scenarios that have an [expect] are.
    """
    if not words:
        return [name for name in SCENARIOS.shipped if load_scenario(name).expect]
    found = []
    for word in words:
        if word in SCENARIOS.shipped or not Path(word).is_dir():
            found.append(word)
            continue
        files = sorted(path for path in Path(word).rglob("*") if path.suffix.lower() == ".toml")
        # An editor's or a Mac's hidden twin of a file is no scenario.
        inside = [str(path) for path in files if not path.name.startswith(".")]
        if not inside:
            raise InputError(f"{word}: holds no .toml file.")
        found += inside
    return found


def files_of(sources: Sequence[str]) -> list[Path]:
    """Return the files of some scenarios' `sources`, and those that they extend."""
    files = [Path(source) for source in sources if source not in SCENARIOS.shipped]
    for source in sources:
        with suppress(InputError):  # Its own case reports that.
            files += SCENARIOS.files(source)
    return files


def _judge(scenario: Scenario, result: RunResult) -> tuple[str, Sequence[str], int]:
    """Return a verdict, its notes and its exit status."""
    if not scenario.expect or not scenario.expect.model_dump(exclude_none=True):
        return "skipped", [f"It has no [expect]. {result.verdict}"], 0
    if result.missed_expectations:
        return "failed", result.missed_expectations, 1
    return "passed", [], 0


def fly_cases(
    sources: Sequence[str], models: Models, placement: Placement, pace: float | None
) -> Generator[Case]:
    """Fly each scenario. One that is broken, or whose policy hangs or dies, stops no other.

    Args:
        sources: Shipped names and files.
        models: The user's own policy and detector, for every one of them.
        placement: Where the modules are.
        pace: Simulated seconds for each second of wall time; None is as fast as it can.
    """
    check_pace(pace)
    flyer = supervised(models)
    if placement.has_port or pace:
        flyer = on_hardware(_roles_of(sources), models, placement, pace)
    with flyer as fly:
        for source in sources:
            name = printable(source)
            started = time.perf_counter()
            try:
                scenario = load_scenario(source)
                result = fly(name, scenario)
                verdict, notes, status = _judge(scenario, result)
                notes = [*notes, *result.notes]
            except EvadebenchError as error:
                verdict = "error"
                notes = str(error).splitlines()
                status = error.exit_status
            yield Case(name, verdict, notes, time.perf_counter() - started, status)


def _roles_of(sources: Sequence[str]) -> list[str]:
    """Return the modules that any of some scenarios needs."""
    needed = {"decision"}
    for source in sources:
        with suppress(InputError):  # Its own case reports that.
            needed.update(load_scenario(source).roles)
    return [role for role in ROLES if role in needed]


def _legal(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def write_junit(path: Path, cases: Sequence[Case]) -> None:
    """Write some `cases` as one JUnit suite, to the XML file at `path`."""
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
