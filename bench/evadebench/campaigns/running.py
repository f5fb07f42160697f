"""`evadebench.campaign`."""

import numbers
import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from evadebench.campaigns import audit
from evadebench.campaigns.computers import refuse_both
from evadebench.campaigns.dispatch import Dispatcher
from evadebench.campaigns.engines import Crew, cluster_engine, local_engine
from evadebench.campaigns.flown import Flown
from evadebench.campaigns.hardware import Hardware
from evadebench.campaigns.manifest import Manifest
from evadebench.campaigns.plan import MAX_RUNS, Plan, Request, make_plan
from evadebench.campaigns.rows import Row
from evadebench.campaigns.store import Store, open_store
from evadebench.campaigns.summary import Summary
from evadebench.core.lateness import MAKE_IT_COUNT
from evadebench.core.pacer import check_pace
from evadebench.links.local import Models
from evadebench.links.placement import Placement
from evadebench.progress import Report, progress_bar, tell
from evadebench_configs.fields import check_seed
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.outputs import PathLike
from evadebench_decision.policies.sources import PolicyLike
from evadebench_decision.scenarios import ScenarioSource

FEW_FLEET_RUNS = 8000  # One process flies so many in fleets before two others would have started.


class CampaignResult(list[Row]):
    """A campaign's rows, which `pandas.DataFrame` takes as they are, and where its files are."""

    def __init__(self, folder: Path, summary: Summary) -> None:
        """Take the campaign's `folder`, and the `summary` of its runs."""
        super().__init__(summary.rows)
        self.differences = summary.differences
        self.losses = summary.losses
        self.failures = summary.failures
        self.first_errors = summary.first_errors
        self.runs_csv = folder / "runs.csv"
        self.report = folder / "report.html"


def plan_for(request: Request, folder: Path, force: bool, hardware: Hardware | None = None) -> Plan:
    """Return a request's plan, as a folder's campaign began it, unless `force` replaces that.

    With `hardware`, the models are opened there.
    """
    return make_plan(request, None if force else Manifest.read(folder), hardware)


def _check_runs(runs: object, cells: int) -> int:
    if not isinstance(runs, numbers.Integral):
        raise InputError(f"--runs is {runs!r}, but must be a whole number.")
    if not 1 <= int(runs) * cells <= MAX_RUNS:
        raise InputError(f"--runs is {runs}, but a campaign has from 1 to {MAX_RUNS} runs in all.")
    return int(runs)


def fly_plan(
    plan: Plan,
    runs: int,
    folder: Path,
    report: Report,
    workers: int | None = None,
    cluster: str | None = None,
    force: bool = False,
    publish: Callable[[Path, Summary], object] | None = None,
    hardware: Hardware | None = None,
    keep: Callable[[Flown], None] | None = None,
    crew: Crew | None = None,
) -> Summary:
    """Fly whichever of a plan's first runs a folder lacks, and sum them all.

    Args:
        plan: What to fly.
        runs: How many of each cell.
        folder: Where the runs are kept.
        report: Is told how many are done.
        workers: How many local processes to use; by default, one for each core.
        cluster: The address of a Dask scheduler to use instead.
        force: Whether to replace the campaign that the folder holds.
        publish: Writes files of the summary, while the folder is still locked.
        hardware: With which the plan was made, to fly it in place of workers.
        keep: Is given each run, in order, once all are flown.
        crew: The local workers, if they are to stay for another campaign.
    """
    runs = _check_runs(runs, len(plan.cells))
    total = runs * len(plan.cells)
    refuse_both(workers, cluster)
    check_seed(max(cell.seed for cell in plan.cells) + runs - 1)
    if hardware:
        engine = hardware.engine(plan)
    elif cluster:
        engine = cluster_engine(plan, cluster, tell)
    else:
        if workers is None and not crew and plan.is_all_fleets and total <= FEW_FLEET_RUNS:
            workers = 1
        engine = local_engine(plan, workers, crew)
    with engine as started, open_store(folder, plan, runs, force) as store:
        dispatcher = Dispatcher(plan, started)
        unrepeatable = audit.check_saved_runs(store, plan, dispatcher)
        failed = _worth_retrying(store, plan, total, unrepeatable)
        if _fly_missing(store, plan, dispatcher, failed, total, report):
            unrepeatable |= audit.find_unrepeatable(store, plan, dispatcher)
        summary = Summary(plan, store.read(total), unrepeatable)
        if keep:
            for flown in store.read(total):
                keep(flown)
        if publish:
            publish(folder, summary)
    return summary


def _worth_retrying(store: Store, plan: Plan, total: int, unrepeatable: set[int]) -> list[int]:
    """Return the numbers of the failed runs to fly again.

    A policy that does not repeat keeps its failures: a second chance for them would raise its rate.
    So does one that wall time can make fail.
    """
    failed = store.failed[: bisect_left(store.failed, total)]
    kept = unrepeatable | {index for index, cell in enumerate(plan.cells) if cell.identity.timed_on}
    return [number for number in failed if number % len(plan.cells) not in kept]


def _fly_missing(
    store: Store,
    plan: Plan,
    dispatcher: Dispatcher,
    failed: Sequence[int],
    total: int,
    report: Report,
) -> bool:
    """Fly some failed runs again, and then the new ones. Return whether there were any."""
    store.begin_writing(dispatcher.made_by)
    if store.saved > total:
        tell(f"{store.folder} keeps its {store.saved} runs. This report is of the first {total}.")
    new = range(store.saved, total)
    report(min(store.saved, total), total)
    if failed:
        tell(f"Flying again the {len(failed)} runs that failed.")
        store.replace(failed, chain.from_iterable(dispatcher.fly(failed)))
    waited_for: Counter[str] = Counter()  # runs, by policy
    for runs in dispatcher.fly(new):
        waited_for.update(_late_policies(plan, store.saved, runs))
        store.begin_writing(dispatcher.made_by)
        store.append(runs)
        report(store.saved, total, f"{store.saved} of {total} runs")
    for policy, count in waited_for.items():
        tell(f'The world waited for the policy "{policy}" in {count} of its runs. {MAKE_IT_COUNT}')
    return bool(failed or new)


def _late_policies(plan: Plan, first: int, runs: Sequence[Flown]) -> Iterator[str]:
    """Yield the policy of each run, from a first number on, that kept the world waiting."""
    for number, flown in enumerate(runs, start=first):
        if flown.was_waited_for:
            cell, _ = plan.locate(number)
            yield cell.policy.name


@dataclass(frozen=True)
class Venue:
    """Where campaigns are flown. The fields are arguments of `evadebench.campaign`."""

    workers: int | None = None
    cluster: str | None = None
    placement: Placement = field(default_factory=Placement)
    pace: float | None = None

    def __post_init__(self) -> None:
        check_pace(self.pace)
        refuse_both(self.workers, self.cluster)
        if self.is_hardware and (self.workers or self.cluster):
            raise InputError(
                "With --lab, --listen or --pace, runs are timed one by one. So leave out "
                "--workers and --cluster."
            )

    @property
    def is_hardware(self) -> bool:
        """Whether the modules are processes of their own."""
        return bool(self.placement.has_port or self.pace)

    def fly(
        self,
        request: Request,
        runs: int,
        folder: Path,
        force: bool,
        report: Report,
        publish: Callable[[Path, Summary], object] | None = None,
        keep: Callable[[Flown], None] | None = None,
    ) -> Summary:
        """Plan a `request`, and do as `fly_plan` does with the other arguments."""
        _check_runs(runs, cells=1)  # Before any module is waited for.
        with ExitStack() as stack:
            hardware = None
            if self.is_hardware:
                models = Models(None, request.detector, request.device)
                is_policy_given = bool(request.policies) or "policy" in request.settings
                placement = replace(self.placement, models=models)
                hardware = stack.enter_context(Hardware(placement, self.pace, is_policy_given))
            plan = plan_for(request, folder, force, hardware)
            computers = (self.workers, self.cluster)
            return fly_plan(plan, runs, folder, report, *computers, force, publish, hardware, keep)


def listed(given: Any) -> Any:
    """Return what was `given` as a list, though it be one scenario or policy; or as a mapping."""
    if isinstance(given, Mapping):
        return given
    if isinstance(given, str | os.PathLike | Scenario) or callable(given):
        return [given]
    return list(given)


def campaign(
    scenarios: ScenarioSource | Iterable[ScenarioSource],
    runs: int,
    out: PathLike,
    *,
    policy: PolicyLike | Iterable[PolicyLike] | Mapping[str, PolicyLike] = (),
    seed: int | None = None,
    settings: Mapping[str, object] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    detector: PathLike | None = None,
    device: str = "auto",
    workers: int | None = None,
    cluster: str | None = None,
    force: bool = False,
    progress: bool = False,
    pace: float | None = None,
    listen: str | None = None,
    remote: Sequence[str] = (),
    keys: PathLike | None = None,
    lab: PathLike | None = None,
    reference: str | None = None,
    column_width: float | None = None,
) -> CampaignResult:
    """Fly every scenario, sweep point and policy `runs` times, and write the folder `out`.

    Run k has the seed `seed + k`. A folder that holds part of this campaign is gone on with.
    A run that fails counts as not escaped. It is in its row's `errors`, and in `failures`.

    Args:
        scenarios: Shipped names, files or Scenario objects; or one alone.
        runs: How many of each combination.
        out: The folder to write.
        policy: One, a list, or a dictionary by label. By default, each scenario's own.
        seed: Of the first run. By default, each scenario's own.
        settings: Values by dotted key, such as {"aircraft.speed": 250}.
        sweep: Lists of values by dotted key. Every combination is flown.
        detector: An ONNX file to use in place of the shipped detector.
        device: Where that runs: "auto", "cpu" or "cuda".
        workers: How many local processes to use; by default, one for each core.
        cluster: The address of a Dask scheduler to use instead.
        force: Whether to replace the campaign that `out` holds.
        progress: Whether to show a progress bar.
        pace: Simulated seconds for each second of wall time. None is as fast as it can.
        listen: The HOST:PORT at which to admit remote modules. It needs `keys`.
        remote: The roles of the modules that will connect there, or "all".
        keys: The folder that `evadebench keys` made.
        lab: A lab file, which says on which machines to start the modules.
        reference: The one of the policies with which to compare each other.
        column_width: That of the figures [inches], to fit a paper's column.
    """
    from evadebench.campaigns.report import write_report
    from evadebench.drawing.style import fitting_column

    request = Request(
        listed(scenarios),
        listed(policy),
        seed,
        settings or {},
        sweep or {},
        detector,
        device,
        reference,
    )
    folder = Path(out)
    venue = Venue(workers, cluster, Placement.of_options(listen, remote, keys, lab), pace)
    with fitting_column(column_width), progress_bar("Campaign", progress) as report:
        summary = venue.fly(request, runs, folder, force, report, write_report)
    for note in summary.notes:
        tell(note)
    timed = sum(timing.runs for timing in summary.timings)
    untimed = sum(row.runs - row.errors for row in summary.rows) - timed
    if venue.is_hardware and untimed > 0:
        tell(f"{untimed} of the runs were saved before, untimed. --force flies them all again.")
    return CampaignResult(folder, summary)
