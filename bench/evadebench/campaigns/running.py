"""`evadebench.campaign`."""

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evadebench.campaigns.engines import cluster_engine, fly_in_order, local_engine
from evadebench.campaigns.plan import MAX_RUNS, Plan, make_plan
from evadebench.campaigns.store import OUTPUTS, Store
from evadebench.campaigns.summary import Row, Summary
from evadebench.progress import Report, progress_bar, tell
from evadebench_configs.errors import InputError
from evadebench_configs.fields import check_seed
from evadebench_configs.outputs import PathLike, claim_folder
from evadebench_configs.policy import PolicyLike
from evadebench_configs.scenario import ScenarioSource


class CampaignResult(list[Row]):
    """A campaign's rows, which `pandas.DataFrame` takes as they are, and where its files are."""

    def __init__(self, folder: Path, summary: Summary) -> None:
        super().__init__(summary.rows)
        self.differences, self.failures = summary.differences, summary.failures
        self.runs_csv, self.report = folder / "runs.csv", folder / "report.html"


def fly_plan(
    plan: Plan,
    runs: int,
    folder: Path,
    report: Report,
    workers: int | None = None,
    cluster: str | None = None,
    force: bool = False,
) -> Summary:
    """Fly whichever of a plan's first runs a folder lacks, and sum them all."""
    if not isinstance(runs, numbers.Integral):
        raise InputError(f"--runs is {runs!r}, but must be a whole number.")
    runs = int(runs)
    total = runs * len(plan.cells)
    if not 1 <= total <= MAX_RUNS:
        raise InputError(f"--runs is {runs}, but a campaign has from 1 to {MAX_RUNS} runs in all.")
    if cluster and workers:
        raise InputError("Give --workers or --cluster, not both: a cluster has its own workers.")
    check_seed(max(cell.seed for cell in plan.cells) + runs - 1)
    engine = cluster_engine(plan, cluster, tell) if cluster else local_engine(plan, workers)
    with engine as started, claim_folder(folder, OUTPUTS, force) as present:
        store = Store(folder, plan, runs, present)
        if store.saved > total:
            tell(f"{folder} keeps its {store.saved} runs. This report is of the first {total}.")
        report(min(store.saved, total), total)
        for flown in fly_in_order(started, range(store.saved, total)):
            store.append(flown)
            report(store.saved, total, f"{store.saved} of {total} runs")
        return Summary(plan, store.read(total))


def _listed(given: Any) -> Any:
    if isinstance(given, Mapping):
        return given
    one = isinstance(given, str | os.PathLike) or callable(given) or hasattr(given, "model_dump")
    return [given] if one else list(given)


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
) -> CampaignResult:
    """Fly every scenario, sweep point and policy `runs` times, and write the folder `out`.

    Run k has the seed `seed + k`. A folder that holds part of this campaign is gone on with.
    A run that raises is counted in its row's `errors`, and is in `failures`.
    """
    plan = make_plan(
        _listed(scenarios), _listed(policy), seed, settings or {}, sweep or {}, detector, device
    )
    with progress_bar("Campaign", progress) as report:
        summary = fly_plan(plan, runs, Path(out), report, workers, cluster, force)
    from evadebench.campaigns.report import write_report

    write_report(Path(out), summary)
    return CampaignResult(Path(out), summary)
