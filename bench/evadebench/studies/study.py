"""What the reproductions of both papers share: trainings, campaigns and the report's start."""

import csv
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from evadebench.campaigns.computers import count_workers
from evadebench.campaigns.engines import Crew, local_engine
from evadebench.campaigns.entrants import Entrant, find_entrants
from evadebench.campaigns.plan import Plan, Request
from evadebench.campaigns.rows import Row
from evadebench.campaigns.running import fly_plan, plan_for
from evadebench.campaigns.summary import Summary
from evadebench.core.flight import Flight
from evadebench.core.result import RunResult
from evadebench.core.trace import Trace
from evadebench.drawing.page import Page, percent
from evadebench.drawing.tables import ENCODING
from evadebench.links.local import Models
from evadebench.progress import Report, progress_bar, tell
from evadebench.studies.trainings import Card, for_shipping
from evadebench.studies.verdicts import Claim
from evadebench.training.study import study_orders
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_configs.support.errors import BenchError
from evadebench_decision.policies.sources import find_policy
from evadebench_decision.scenarios import load_scenario

DATA = Path(__file__).parent / "data"
QUICK_SHARE = 0.04  # of its runs, which a quick campaign flies
FLEET_RUN_SECONDS = 0.002  # roughly, of one core
QUICK_LEAST = 16  # runs of a quick campaign


@dataclass(frozen=True)
class Job:
    """One campaign of a study.

    Attributes:
        scenarios: Shipped names.
        policies: Shipped names or files. With none, nothing is flown.
        runs: Of each scenario, sweep point and policy, unless the study is quick.
        settings: Changes to the scenarios, by dotted key.
        sweep: The values to try, by dotted key.
        first_seed: By default, that of the seeds which are reserved for evaluation.
    """

    scenarios: Sequence[str]
    policies: Sequence[str]
    runs: int
    settings: Mapping[str, object] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    first_seed: int = EVALUATION_SEEDS.start


@dataclass
class Study:
    """A folder, and how the work for it is done.

    Attributes:
        folder: Holds the trainings, the campaigns and the report.
        quick: Whether to train briefly, and fly a small share of the runs.
        workers: How many local processes to use; None is one for each core.
        cluster: The address of a Dask scheduler that does the work instead.
        force: Whether to replace trainings and campaigns, in place of going on with them.
        retrained: By a shipped policy's name, the file that stands in for it after retraining.
        notes: What the campaigns have said that a reader of their rows must know.
    """

    folder: Path
    quick: bool
    workers: int | None
    cluster: str | None
    force: bool
    retrained: dict[str, str] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def train(self, seeds: Mapping[str, int], quick: Mapping[str, Any]) -> dict[str, list[Card]]:
        """Train some policies' recipes side by side, and return the card of each seed, by recipe.

        Args:
            seeds: How many seeds to train from, by recipe. A quick study trains from one.
            quick: The settings that shorten a quick study's trainings, by recipe.
        """
        orders = []
        for recipe, count in seeds.items():
            settings = {}
            if self.quick:
                count = 1
                settings = quick.get(recipe, {})
            folder = self.training_folder(recipe)
            orders += study_orders(recipe, folder, range(count), {}, settings, self.force)
        from evadebench.training.together import Together  # It needs the extra "train".

        cards: dict[str, list[Card]] = {recipe: [] for recipe in seeds}
        for card in Together(orders, self.workers, self.cluster).train(self.force, progress=True):
            cards[card["recipe"]].append(for_shipping(card, is_shortened=self.quick))
        return cards

    def training_folder(self, recipe: str) -> Path:
        """Return where the trainings of a `recipe` are kept, as `train --seeds` keeps them."""
        return self.folder / "trainings" / recipe

    def file_of(self, card: Card) -> str:
        """Return the policy that the training with this `card` made."""
        return str(self.training_folder(card["recipe"]) / f"seed-{card['seed']}" / "policy.onnx")

    def adopt(self, name: str, cards: Sequence[Card]) -> None:
        """Fly, in place of a shipped policy, the best of some trainings on validation seeds.

        Args:
            name: Of the shipped policy.
            cards: Of the trainings. The escape rate decides, and then the return.
        """
        self.retrained[name] = self.file_of(max(cards, key=_validation_score))

    def policy(self, name: str) -> str:
        """Return what to fly for a policy's `name`: its retrained file, or else that name."""
        return self.retrained.get(name, name)

    def campaign_folder(self, name: str) -> Path:
        """Return where the campaign of this `name` is kept."""
        return self.folder / "campaigns" / name

    def _plan(self, name: str, job: Job) -> Plan:
        policies: list[Entrant] = []
        for policy in job.policies:
            if policy in self.retrained:
                file = self.retrained[policy]
                policies.append(Entrant(policy, replace(find_policy(file), name=file), file))
            else:
                policies += find_entrants([policy])
        request = Request(job.scenarios, policies, job.first_seed, job.settings, job.sweep)
        return plan_for(request, self.campaign_folder(name), self.force)

    def _runs(self, job: Job) -> int:
        if self.quick:
            return max(round(QUICK_SHARE * job.runs), QUICK_LEAST)
        return job.runs

    def _duration_in_words(self, core_seconds: float) -> str:
        if self.cluster:
            return f"{core_seconds / 60:.1f} min of one core"
        cores = count_workers(self.workers)
        noun = "core" if cores == 1 else "cores"
        return f"{core_seconds / cores / 60:.1f} min on {cores} {noun}"

    def fly(self, jobs: Mapping[str, Job]) -> dict[str, Summary]:
        """Say how long some `jobs` will take, then fly what their folders still lack.

        The jobs, and the summaries that are returned, are by the campaign's name.
        """
        plans = {name: self._plan(name, job) for name, job in jobs.items() if job.policies}
        runs = {name: self._runs(jobs[name]) for name in plans}
        seconds = {name: runs[name] * _seconds_per_seed(plan) for name, plan in plans.items()}
        total = sum(seconds.values())
        tell(f"From the start, this takes about {self._duration_in_words(total)}.")

        summaries = {}
        done = 0.0  # [s] of the total
        with closing(Crew()) as crew, progress_bar("Flying", shown=True) as report:
            for name, plan in plans.items():
                advance = _part_of(report, done, seconds[name], total, name)
                folder = self.campaign_folder(name)
                computers = (self.workers, self.cluster)
                summaries[name] = fly_plan(
                    plan, runs[name], folder, advance, *computers, self.force, crew=crew
                )
                done += seconds[name]
                _refuse_errors(summaries[name])
                for note in sorted(set(summaries[name].notes) - self.notes):
                    tell(note)
                    self.notes.add(note)
        return summaries

    def runs_of(self, name: str, summary: Summary) -> list[list[dict[str, str]]]:
        """Return, for each row of a campaign without groups, its lines of `runs.csv`, by seed.

        Args:
            name: Of the campaign.
            summary: As `fly` returned it.
        """
        cells = len(summary.rows)
        path = self.campaign_folder(name) / "runs.csv"
        with path.open(encoding=ENCODING, newline="") as file:
            lines = list(islice(csv.DictReader(file), cells * summary.rows[0].runs))
        return [lines[cell::cells] for cell in range(cells)]

    def trace(
        self, name: str, policy: str, settings: Mapping[str, object]
    ) -> tuple[Trace, RunResult]:
        """Fly one run on the first evaluation seed, and keep its tracks.

        Args:
            name: Of a shipped scenario.
            policy: The name of a shipped policy.
            settings: Changes to the scenario, by dotted key.
        """
        link = Models(self.policy(policy)).local_link()
        flight = Flight(link, name, load_scenario(name, settings), EVALUATION_SEEDS.start)
        trace = Trace(flight.header)
        return trace, flight.fly([trace])

    def _preface(self) -> str:
        sentences = []
        if self.quick:
            sentences.append(
                "A quick report: intervals are wide, so many verdicts are inconclusive."
            )
        if self.retrained:
            sentences.append("The policies were trained afresh.")
        else:
            sentences.append("The policies and learning curves are the shipped ones.")
        sentences.append(
            f"Runs use seeds from {EVALUATION_SEEDS.start} on, unseen in training and tuning. "
            f"Intervals are 95%. Every run is under campaigns/. Made {time.strftime('%Y-%m-%d')}."
        )
        return " ".join(sentences)

    def page(self, title: str, claims: Sequence[Claim], targets: Sequence[Claim]) -> Page:
        """Begin a report with its `title`, the paper's judged `claims`, and our `targets`."""
        page = Page(self.folder, title)
        page.text(self._preface())
        for note in sorted(self.notes):
            page.text(f"In the campaigns: {note}")
        page.text(
            "A rule holds, or fails, only if the whole interval is on that side of its bar. "
            "Otherwise the verdict is inconclusive. A calibrated figure is one that the opponent "
            "was adjusted to give, so it is no evidence."
        )
        page.heading("The paper's claims")
        page.table(("What", "The paper", "Measured", "Rule", "Verdict"), claims)
        page.heading("Our targets")
        page.table(("What", "Target", "Measured", "Rule", "Verdict"), targets)
        page.data("claims", Claim._fields, (*claims, *targets))
        return page


def _validation_score(card: Card) -> tuple[float, float]:
    return card["validation"]["escape_rate"], card["validation"]["return"]


def _seconds_per_seed(plan: Plan) -> float:
    """Return how long one core takes to fly each cell of a plan once [s], by trying it."""
    cells = len(plan.cells)
    if plan.is_all_fleets:  # A trial would take nearly as long as the whole.
        return cells * FLEET_RUN_SECONDS
    with local_engine(plan, 1) as engine:
        engine.submit([cells - 1], {})()  # This one loads the models.
        batch = engine.submit(range(cells, 2 * cells), {})()
    return batch.seconds


def _refuse_errors(summary: Summary) -> None:
    """No verdict may rest on a run that has no outcome."""
    for failure in summary.failures:
        if failure.raised:
            raise BenchError(f"A run raised: {failure.why}\nFly it alone: {failure.command}")


def _part_of(report: Report, before: float, share: float, whole: float, name: str) -> Report:
    """Return the report of one campaign, which fills its `share` of the bar for them all."""

    def advance(done: float, total: float, note: str = "") -> None:
        report(before + share * done / total, whole, name)

    return advance


def shipped(name: str) -> Any:
    """Return the results of training that ship in the JSON file of this `name`."""
    return json.loads((DATA / name).read_text("utf-8"))


def rows_of(summaries: Mapping[str, Summary], prefix: str) -> list[Row]:
    """Return the rows of those `summaries` whose campaigns' names start with a `prefix`."""
    rows = []
    for name, summary in summaries.items():
        if name.startswith(prefix):
            rows += summary.rows
    return rows


def rate(row: Row) -> float:
    """Return the escape rate of a `row` that has runs."""
    return row.escaped / row.runs


def rate_in_words(row: Row) -> str:
    """Return a `row`'s escape rate and its interval, for people."""
    return percent(rate(row), row.escape_ci95)
