"""What the reproductions of both papers share: campaigns, trainings and claims."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import loky

from evadebench.campaigns.engines import local_engine
from evadebench.campaigns.entrants import Entrant, find_entrants
from evadebench.campaigns.plan import Plan, Request
from evadebench.campaigns.rows import Row
from evadebench.campaigns.running import fly_plan, plan_for
from evadebench.campaigns.summary import Summary
from evadebench.core.flight import Flight
from evadebench.core.result import RunResult
from evadebench.core.trace import Trace
from evadebench.drawing.page import Page
from evadebench.links.launcher import ONE_THREAD
from evadebench.links.local import Models
from evadebench.progress import Report, progress_bar, tell
from evadebench.training.running import train
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_configs.support.errors import BenchError, require_extra
from evadebench_decision.policies.sources import find_policy
from evadebench_decision.scenarios import load_scenario

DATA = Path(__file__).parent / "data"
NOT_COMPARABLE = "not comparable"
QUICK_SHARE, QUICK_LEAST = 0.04, 16  # of the runs, and the fewest

Card = dict[str, Any]


class Claim(NamedTuple):
    """One claim of a paper or target of ours, what we measured, the rule, and the verdict by it."""

    what: str
    claimed: str
    ours: str
    rule: str
    verdict: str


def reproduced(holds: object) -> str:
    """Return the verdict on a paper's claim."""
    return "reproduced" if holds else "not reproduced"


def met(holds: object) -> str:
    """Return the verdict on a target of our own."""
    return "met" if holds else "missed"


@dataclass(frozen=True)
class Job:
    """One campaign of a study, on the seeds that are reserved for evaluation."""

    scenarios: Sequence[str]
    policies: Sequence[str]
    runs: int
    settings: Mapping[str, object] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)


@dataclass
class Study:
    """A folder, and how the work for it is done."""

    folder: Path
    quick: bool
    workers: int | None
    cluster: str | None
    force: bool
    # From a shipped name to the file that stands in for it after retraining.
    retrained: dict[str, str] = field(default_factory=dict)

    def train(self, seeds: Mapping[str, int], quick: Mapping[str, object]) -> dict[str, list[Card]]:
        """Train each recipe from so many seeds, side by side, and return the cards by recipe."""
        require_extra("train", "torch", "ultralytics")
        jobs = [
            (recipe, seed)
            for recipe, count in seeds.items()
            for seed in range(1 if self.quick else count)
        ]
        cards: dict[str, list[Card]] = {recipe: [] for recipe in seeds}
        pool = loky.ProcessPoolExecutor(self.workers, env=ONE_THREAD)
        try:
            futures = [
                pool.submit(
                    train,
                    recipe,
                    self.training_folder(recipe, seed),
                    seed=seed,
                    settings=quick.get(recipe) if self.quick else None,
                    force=self.force,
                )
                for recipe, seed in jobs
            ]
            with progress_bar("Training", shown=True) as report:
                for done, ((recipe, seed), future) in enumerate(zip(jobs, futures, strict=True)):
                    report(done, len(jobs), f"{recipe}, seed {seed}")
                    cards[recipe].append(future.result())
                report(1, 1)
        finally:
            pool.shutdown(kill_workers=True)
        return cards

    def training_folder(self, recipe: str, seed: int) -> Path:
        """Return where one training is kept."""
        return self.folder / "training" / f"{recipe}-{seed}"

    def adopt(self, name: str, cards: Sequence[Card]) -> None:
        """Fly, in place of a shipped policy, the best of some trainings on validation seeds."""
        best = max(
            cards,
            key=lambda card: (card["validation"]["escape_rate"], card["validation"]["return"]),
        )
        self.retrained[name] = str(
            self.training_folder(best["recipe"], best["seed"]) / best["file"]
        )

    def policy(self, name: str) -> str:
        """Return what to fly for a policy's name."""
        return self.retrained.get(name, name)

    def _plan(self, name: str, job: Job) -> Plan:
        policies: list[Entrant] = []
        for policy in job.policies:
            if policy in self.retrained:
                file = self.retrained[policy]
                policies.append(Entrant(policy, replace(find_policy(file), name=file), file))
            else:
                policies += find_entrants([policy])
        request = Request(job.scenarios, policies, EVALUATION_SEEDS.start, job.settings, job.sweep)
        return plan_for(request, self.folder / "campaigns" / name, self.force)

    def fly(self, jobs: Mapping[str, Job]) -> dict[str, Summary]:
        """Say how long some campaigns will take, then fly what their folders still lack."""
        plans = {name: self._plan(name, job) for name, job in jobs.items() if job.policies}
        runs = {name: jobs[name].runs for name in plans}
        if self.quick:
            runs = {
                name: max(round(QUICK_SHARE * count), QUICK_LEAST) for name, count in runs.items()
            }
        seconds = {}
        for name, plan in plans.items():
            cells = len(plan.cells)
            with local_engine(plan, 1) as pilot:
                pilot.submit(range(cells))()  # This one loads the models.
                seconds[name] = runs[name] * pilot.submit(range(cells, 2 * cells))().seconds
        total, cores = sum(seconds.values()), self.workers or loky.cpu_count()
        minutes = total / (1 if self.cluster else cores) / 60
        pace = "of one core" if self.cluster else f"on {cores} core{'s' * (cores > 1)}"
        tell(f"From the start, this takes about {minutes:.1f} min {pace}.")
        summaries, done = {}, 0.0
        with progress_bar("Flying", shown=True) as report:
            for name, plan in plans.items():
                advance = _part_of(report, done, seconds[name], total, name)
                folder = self.folder / "campaigns" / name
                summaries[name] = fly_plan(
                    plan, runs[name], folder, advance, self.workers, self.cluster, self.force
                )
                done += seconds[name]
                for one in summaries[name].failures:
                    if one.raised:
                        raise BenchError(f"A run raised: {one.why}\nFly it alone: {one.command}")
        return summaries

    def trace(
        self, name: str, policy: str, settings: Mapping[str, object]
    ) -> tuple[Trace, RunResult]:
        """Fly one run on the first evaluation seed, and keep its tracks."""
        link = Models(self.policy(policy)).local_link()
        flight = Flight(link, name, load_scenario(name, settings), EVALUATION_SEEDS.start)
        trace = Trace(flight.header)
        return trace, flight.fly([trace])

    def page(self, title: str, claims: Sequence[Claim], targets: Sequence[Claim]) -> Page:
        """Begin the report with the verdicts."""
        page = Page(self.folder, title)
        page.text(
            ("A quick report: wide intervals, and rough verdicts. " * self.quick)
            + (
                "The policies were trained afresh. "
                if self.retrained
                else "The policies and learning curves are the shipped ones. "
            )
            + f"Runs use seeds from {EVALUATION_SEEDS.start} on, unseen in training and tuning. "
            f"Intervals are 95%. Every run is under campaigns/. Made {time.strftime('%Y-%m-%d')}."
        )
        for heading, source, some in (
            ("The paper's claims", "The paper", claims),
            ("Our targets", "Target", targets),
        ):
            page.heading(heading)
            page.table(("What", source, "Measured", "Rule", "Verdict"), some)
        page.data("claims", Claim._fields, (*claims, *targets))
        return page


def _part_of(report: Report, before: float, share: float, whole: float, name: str) -> Report:
    return lambda done, total, note="": report(before + share * done / total, whole, name)


def shipped(name: str) -> Any:
    """Return results of training that ship with the studies."""
    return json.loads((DATA / name).read_text("utf-8"))


def rows_of(summaries: Mapping[str, Summary], prefix: str) -> list[Row]:
    """Return the rows of the campaigns whose names start one way."""
    return [
        row
        for name, summary in summaries.items()
        if name.startswith(prefix)
        for row in summary.rows
    ]


def rate(row: Row) -> float:
    """Return the escape rate of a row that has runs."""
    return row.escaped / row.runs


def agrees(row: Row, claimed: float, slack: float) -> bool:
    """Return whether a claimed rate is within some slack of a row's interval."""
    low, high = row.escape_ci95
    return low - slack <= claimed <= high + slack
