"""`evadebench.score`. Each policy has a campaign of its own, so that none can stop another."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evadebench.campaigns.entrants import find_files, refuse_twins
from evadebench.campaigns.flown import Flown
from evadebench.campaigns.identity import BadPolicy
from evadebench.campaigns.plan import Request
from evadebench.campaigns.running import Venue, listed
from evadebench.campaigns.summary import Summary
from evadebench.drawing.page import claim_report
from evadebench.drawing.style import fitting_column
from evadebench.links.placement import Placement
from evadebench.progress import progress_bar, tell
from evadebench.scoring.rows import Entry, Score, score_entries
from evadebench_configs.support.errors import InputError, printable
from evadebench_configs.support.outputs import PathLike, make_folder, write_text
from evadebench_configs.writing import scenario_text
from evadebench_decision.policies.loading import load_policy
from evadebench_decision.policies.sources import HASH_DIGITS, PolicyLike, find_policy
from evadebench_decision.suites import Suite, load_suite

OUTPUTS = ("scores.csv", "figures/*", "tasks/*.toml")
MOST_POLICIES = 1000


class ScoreResult(list[Score]):
    """A row for each policy, in the order given, and the path of the `report`."""

    def __init__(self, rows: Iterable[Score], report: Path) -> None:
        super().__init__(rows)
        self.report = report


def _expand(policies: Iterable[PolicyLike], suite: Suite) -> Iterator[PolicyLike]:
    """Yield each policy, and each that a glob matches. One that is mistyped is refused."""
    for policy in policies:
        text = "" if callable(policy) else os.fspath(policy)
        file = re.sub(r"(?<=\.py):\w+$", "", text)
        if re.search(r"[*?\[]", file) and not Path(file).is_file():
            yield from find_files(text)
            continue
        source = find_policy(policy)
        if source.is_shipped:
            load_policy(source, suite.engagement)
        yield policy


def _name_of(policy: PolicyLike) -> str:
    if callable(policy):
        return find_policy(policy).name
    return printable(os.fspath(policy))


@dataclass
class _Scoring:
    """The campaigns of one suite in one folder."""

    suite: Suite
    folder: Path
    quick: bool
    force: bool
    progress: bool

    def write_tasks(self) -> None:
        """Write each task as a scenario, which `evadebench run` takes too."""
        self._files = []
        for task in self.suite.tasks:
            scenario = task.scenario
            if self.quick:
                scenario = scenario.without_images(f'For --quick, the task "{task.name}"')
            self._files.append(make_folder(self.folder / "tasks") / f"{task.name}.toml")
            write_text(self._files[-1], scenario_text(scenario))

    def _fly(self, policy: PolicyLike, venue: Venue) -> tuple[Summary, list[list[Flown]]]:
        """Return a policy's campaign, and its runs by task. An edited file begins another."""
        name = _name_of(policy)
        try:
            source = find_policy(policy).frozen()
        except InputError as error:
            raise BadPolicy(str(error)) from None
        identity = name + (source.file.sha256 if source.file else source.sha256)
        if source.is_shipped:  # A later release may ship another under its name.
            identity = name + load_policy(source, self.suite.engagement).sha256
        digits = hashlib.sha256(identity.encode()).hexdigest()[:HASH_DIGITS]
        stem = re.sub(r"\W+", "-", source.name, flags=re.ASCII)[:40]
        folder = self.folder / "campaigns" / f"{stem}-{digits}"
        keys = self.suite.keys
        runs = keys.quick_runs if self.quick else keys.runs
        request = Request(self._files, [policy], gives_up_early=True)
        flown: list[Flown] = []
        with progress_bar(name, self.progress) as report:
            summary = venue.fly(request, runs, folder, self.force, report, keep=flown.append)
        for note in summary.notes:
            tell(note)
        count = len(self._files)
        return summary, [flown[task::count] for task in range(count)]

    def find_threats(self, venue: Venue) -> None:
        """Note which runs are scored: those that the idle policy loses, before any time limit."""
        summary, runs = self._fly(self.suite.keys.idle, venue)
        if summary.first_errors:
            failure = summary.first_errors[0]
            raise InputError(f"The suite cannot be flown: {failure.why}\nSee: {failure.command}")
        outcomes = self.suite.engagement.outcomes
        losses = [one.name for one in outcomes if not (one.is_success or one.truncates)]
        self._scored = []
        for task, of_task in zip(self.suite.tasks, runs, strict=True):
            self._scored.append([run for run, one in enumerate(of_task) if one.outcome in losses])
            if not self._scored[-1]:
                raise InputError(
                    f'The task "{task.name}" has no run to score: "{self.suite.keys.idle}" loses '
                    f"none of its {len(of_task)}."
                )
        self._opponents = [row.opponent for row in summary.rows]

    def entry_of(self, policy: PolicyLike, venue: Venue) -> Entry:
        """Return what a `policy` does at a `venue`. If it cannot be loaded, all its runs fail."""
        name = _name_of(policy)
        try:
            summary, runs = self._fly(policy, venue)
        except BadPolicy as error:
            failed = Flown.failure(str(error))
            return Entry(name, [[failed] * len(scored) for scored in self._scored], self._opponents)
        by_task = zip(runs, self._scored, strict=True)
        kept = [[of_task[run] for run in scored] for of_task, scored in by_task]
        return Entry(name, kept, [row.opponent for row in summary.rows])


def score(
    policies: PolicyLike | Iterable[PolicyLike],
    suite: PathLike,
    out: PathLike,
    *,
    quick: bool = False,
    reference: PolicyLike | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    lab: PathLike | None = None,
    column_width: float | None = None,
    force: bool = False,
    progress: bool = False,
) -> ScoreResult:
    """Score some policies on a suite, and write the folder `out`. What it holds is gone on with.

    Args:
        policies: As `run` takes one; or a list of those, and of globs such as "class/*.py:policy".
        suite: A shipped name, or a file.
        out: The folder to write.
        quick: Whether to fly few runs, and without the image loop.
        reference: The policy with which each is compared; by default, the first.
        workers: How many local processes to use; by default, one for each core.
        cluster: The address of a Dask scheduler to use instead.
        lab: A lab file, on whose machines to fly instead.
        column_width: That of the figures [inches], to fit a paper's column.
        force: Whether to fly again what `out` holds.
        progress: Whether to show progress bars.
    """
    from evadebench.scoring.report import write_leaderboard

    loaded = load_suite(suite)
    entrants = list(_expand(listed(policies), loaded))
    if reference and _name_of(reference) not in map(_name_of, entrants):
        entrants += _expand([reference], loaded)
    names = _check_entrants(entrants)
    if reference and _name_of(reference) not in names:
        raise InputError("--reference takes one policy, and no glob.")
    venue = Venue(workers, cluster, Placement.of_options(None, (), None, lab))
    folder = Path(out)
    form = "quick" if quick else "full"
    subject = f"score {loaded.name} {loaded.sha256[:HASH_DIGITS]} {form}"
    scoring = _Scoring(loaded, folder, quick, force, progress)
    _refuse_own_tasks(loaded, folder)
    with fitting_column(column_width), claim_report(folder, subject, OUTPUTS, force):
        scoring.write_tasks()
        scoring.find_threats(replace(venue, placement=Placement()))
        entries = [scoring.entry_of(policy, venue) for policy in entrants]
        compared = entries[names.index(_name_of(reference))] if reference else entries[0]
        rows = score_entries(loaded, entries, compared, quick)
        return ScoreResult(rows, write_leaderboard(folder, loaded, rows))


def _check_entrants(entrants: Sequence[PolicyLike]) -> list[str]:
    """Return their names."""
    if not 1 <= len(entrants) <= MOST_POLICIES:
        raise InputError(f"That is {len(entrants)} policies, and it takes 1 to {MOST_POLICIES}.")
    names = [_name_of(policy) for policy in entrants]
    refuse_twins("name", names)
    return names


def _refuse_own_tasks(suite: Suite, folder: Path) -> None:
    for file in suite.files:
        if file.resolve().parent == (folder / "tasks").resolve():
            raise InputError(f"{file}: is an input, and lies where the tasks are to be written.")
