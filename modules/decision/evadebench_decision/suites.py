"""Load a suite, and the scenario of each of its tasks."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from evadebench_configs.loader import Catalogue, Document
from evadebench_configs.scenario import Scenario
from evadebench_configs.suite import SEEDS_PER_TASK, SuiteFile
from evadebench_configs.support.errors import InputError, printable, suggest
from evadebench_decision.engagement import Engagement
from evadebench_decision.recipes import locate_scenario
from evadebench_decision.registry import engagement_of, engagements
from evadebench_decision.scenarios import SCENARIOS, load_points, scenario_name

SUITES = Catalogue("suite", lambda: [one.suites for one in engagements() if one.suites])
DEFAULT_COSTS = {"flares_used": 0.05}
_TASK_NAME = re.compile(r"\w[\w.+ -]{0,59}")  # It becomes the name of a file.


class SuiteTask(NamedTuple):
    """One scenario of a suite."""

    name: str
    held_out: bool
    scenario: Scenario  # with the seed of its first run


@dataclass(frozen=True)
class Suite:
    """A suite, with every file read."""

    name: str
    keys: SuiteFile
    tasks: tuple[SuiteTask, ...]
    costs: Mapping[str, float]  # by figure
    files: tuple[Path, ...]  # that it was read from

    @property
    def engagement(self) -> Engagement:
        """What all of its tasks are of."""
        return engagement_of(self.tasks[0].scenario)

    @property
    def sha256(self) -> str:
        """A hash of all that it sets and that can change a score."""
        keys = self.keys
        parts: list[object] = [keys.runs, keys.quick_runs, keys.idle, sorted(self.costs.items())]
        for task in self.tasks:
            values = task.scenario.model_dump_json(exclude={"description"}, exclude_defaults=True)
            parts.append((task.name, values))
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def score_of(self, succeeded: bool, figures: Mapping[str, float]) -> float:
        """Return the score of a run, given whether it `succeeded`, and its `figures`."""
        if not succeeded:
            return 0.0
        cost = sum(price * figures.get(name, 0) for name, price in self.costs.items())
        return max(1 - cost, 0.0)


def _task(table: dict[str, Any], index: int, keys: SuiteFile, holder: str) -> tuple[SuiteTask, str]:
    """Return the task of a table in a suite's file, and the scenario that it extends."""
    changes = dict(table)
    extends = changes.pop("extends", None)
    if not isinstance(extends, str):
        raise InputError('needs "extends", in quotes.')
    name = changes.pop("name", scenario_name(extends))
    if not (isinstance(name, str) and _TASK_NAME.fullmatch(name)):
        raise InputError('its "name" must be up to 60 letters, digits, spaces, dots and dashes.')
    held_out = changes.pop("held_out", False)
    if not isinstance(held_out, bool):
        raise InputError('"held_out" must be true or false.')
    if "seed" in changes or "seed" in keys.settings:
        raise InputError('the suite\'s own "seed" gives each task its seeds.')
    merged = Document(holder)
    for layer in (keys.settings, changes, {"seed": keys.seed + index * SEEDS_PER_TASK}):
        merged.assign((), layer, holder)
    source = locate_scenario(extends, holder)
    (scenario,) = load_points(source, merged.values, [{}])
    return SuiteTask(name, held_out, scenario), source


def _check(suite: Suite, origin: str) -> None:
    names = [task.name.casefold() for task in suite.tasks]
    for task in suite.tasks:
        if names.count(task.name.casefold()) > 1:
            raise InputError(f'{origin}: two tasks are called "{task.name}". Give each a "name".')
        if task.scenario.engagement != suite.engagement.name:
            raise InputError(f"{origin}: its tasks must all be of one engagement.")
    engagement = suite.engagement
    if suite.keys.idle not in engagement.policies:
        hint = suggest(suite.keys.idle, engagement.policies)
        raise InputError(f'{origin}: "idle" is "{printable(suite.keys.idle):.80}". {hint}')
    for name in suite.costs:
        if name not in engagement.figures_by_name:
            hint = suggest(name, engagement.figures_by_name)
            raise InputError(f'{origin}: "costs" has "{printable(name):.80}", no figure. {hint}')


def load_suite(source: str | PathLike[str]) -> Suite:
    """Read a suite from its `source`: a shipped name, or a file."""
    document = SUITES.read(source)
    keys = document.validate(SuiteFile)
    holder = document.origin("tasks") or document.name
    files = SUITES.files(source)
    tasks = []
    for index, table in enumerate(keys.tasks):
        try:
            task, extended = _task(table, index, keys, holder)
        except InputError as error:
            fault = str(error).replace("--set: ", "")
            raise InputError(f"{holder}: task {index + 1}: {fault}") from None
        tasks.append(task)
        files += SCENARIOS.files(extended)
    costs = keys.costs
    if costs is None:
        known = engagement_of(tasks[0].scenario).figures_by_name
        costs = {name: price for name, price in DEFAULT_COSTS.items() if name in known}
    suite = Suite(scenario_name(source), keys, tuple(tasks), costs, tuple(files))
    _check(suite, document.name)
    return suite
