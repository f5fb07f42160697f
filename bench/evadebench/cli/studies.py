"""Commands that take many runs."""

import tomllib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from evadebench.cli import options
from evadebench.cli.options import BENCH_FAILED, results, settings_of
from evadebench_configs.support.errors import InputError

if TYPE_CHECKING:
    from evadebench.campaigns.rows import Row

MOST_FAILURES_SHOWN = 20  # The report has more.

Policies = Annotated[
    list[str] | None,
    Option(metavar="P", help="A shipped name, FILE.onnx, FILE.py:NAME, or LABEL=GLOB for a group."),
]
Sweep = Annotated[list[str] | None, Option(metavar="KEY=A,B,C", help="Several make a product.")]


def _sweeps(assignments: Sequence[str]) -> dict[str, list[Any]]:
    """Return each `--sweep`'s values, split at the commas outside brackets and quotes."""
    from evadebench_configs.loader import parse_value, split_assignment

    sweeps: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, text = split_assignment(assignment, "--sweep")
        if key in sweeps:
            raise InputError(f'"{key}" is swept twice. List all its values in one --sweep.')
        try:
            sweeps[key] = tomllib.loads(f"values = [{text}]")["values"]
        except ValueError, RecursionError:  # Bare words, which hold no commas.
            sweeps[key] = [parse_value(word) for word in text.split(",") if word.strip()]
    return sweeps


def _print_rows(rows: Sequence[Row]) -> None:
    from evadebench.campaigns.report import table_of

    headings, lines = table_of(rows)
    rounded = [[f"{one:.2f}" if isinstance(one, float) else one for one in line] for line in lines]
    results.table([headings, *rounded])


def campaign(
    scenarios: Annotated[list[str], Argument(metavar="SCENARIO...")],
    runs: Annotated[int, Option(metavar="N", help="Of each scenario, policy and sweep point.")],
    out: options.Out,
    policy: Policies = None,
    seed: Annotated[int | None, Option(metavar="N", help="Run k has this seed plus k.")] = None,
    set_: options.Set = None,
    sweep: Sweep = None,
    reference: Annotated[
        str | None, Option(metavar="P", help="The one of the policies to compare each with.")
    ] = None,
    detector: options.Detector = None,
    device: options.Device = "auto",
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    pace: options.Pace = None,
    listen: options.Listen = None,
    remote: options.Remote = None,
    keys: options.Keys = None,
    lab: options.Lab = None,
    column_width: options.ColumnWidth = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Fly many seeds, and write a report with error bars."""
    from evadebench.campaigns import running
    from evadebench.progress import tell

    rows = running.campaign(
        scenarios,
        runs,
        out,
        policy=policy or (),
        seed=seed,
        settings=settings_of(set_),
        sweep=_sweeps(sweep or ()),
        detector=detector,
        device=device,
        workers=workers,
        cluster=cluster,
        force=force,
        progress=True,
        pace=pace,
        listen=listen,
        remote=remote or (),
        keys=keys,
        reference=reference,
        lab=lab,
        column_width=column_width,
    )
    if json:
        results.json([row.to_dict() for row in rows])
    else:
        _print_rows(rows)
        results.lines(f"Report: {rows.report}")
    errors = sum(row.errors for row in rows)
    if errors:
        tell(f"{errors} of the runs failed, and count against a rate. The first of each policy:")
        for failure in rows.first_errors[:MOST_FAILURES_SHOWN]:
            tell(f"{failure.why}\nFly it alone: {failure.command}")
        raise Exit(BENCH_FAILED)


def score(
    policies: Annotated[
        list[str], Argument(metavar="POLICY...", help="As for --policy, or 'class/*.py:policy'.")
    ],
    suite: Annotated[str, Option(metavar="flares|orbit|FILE", help="The tasks to score on.")],
    out: options.Out,
    quick: Annotated[bool, Option("--quick", help="Few runs, and no image loop.")] = False,
    reference: Annotated[
        str | None, Option(metavar="P", help="To compare each with. Default: the first.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    lab: options.Lab = None,
    column_width: options.ColumnWidth = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Score policies on a frozen suite, and write a leaderboard."""
    from evadebench.progress import tell
    from evadebench.scoring import running, tables

    rows = running.score(
        policies,
        suite,
        out,
        quick=quick,
        reference=reference,
        workers=workers,
        cluster=cluster,
        lab=lab,
        column_width=column_width,
        force=force,
        progress=True,
    )
    if json:
        results.json([row.to_dict() for row in rows])
    else:
        headings, lines = tables.leaderboard(rows)
        results.table([headings, *lines])
        results.lines(f"Suite {rows[0].suite}. Report: {rows.report}")
    for row in rows:
        if row.errors:
            tell(f"{row.policy}: {row.errors} runs failed, and score 0. The first: {row.reason}")
    if quick:
        tell(tables.QUICK)


def train(
    recipe: Annotated[str, Argument(help="A file, or a name from `evadebench list`.")],
    out: options.Out,
    seed: Annotated[int, Option(metavar="N", help="With --seeds, the first.")] = 0,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Train so many times, and draw the learning curves.")
    ] = None,
    set_: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change one key, such as rounds=50."),
    ] = None,
    sweep: Sweep = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    force: options.Force = False,
) -> None:
    """Train a policy, the detector or the fitted seeker."""
    if any(option is not None for option in (seeds, sweep or None, workers, cluster)):
        from evadebench.training.study import table_of, train_study

        trained, report = train_study(
            recipe,
            out,
            seeds=1 if seeds is None else seeds,
            seed=seed,
            settings=settings_of(set_),
            sweep=_sweeps(sweep or ()),
            workers=workers,
            cluster=cluster,
            force=force,
            progress=True,
        )
        results.table(table_of(trained))
        results.lines(f"Rates are on validation seeds. Report: {report}")
        return
    from evadebench.training import running as training

    card = training.train(
        recipe, out, seed=seed, settings=settings_of(set_), force=force, progress=True
    )
    if "validation" in card:
        results.lines(f"Success on validation seeds: {card['validation']['escape_rate']:.1%}")
    if "test" in card:
        results.lines(f"mAP50 on unseen frames: {card['test']['map50']:.3f}")
    results.lines(f"Saved {out / card['file']}, with its card in {out / 'card.json'}")


def reproduce(
    paper: Annotated[str, Argument(metavar="bait|orbit")],
    out: options.Out,
    quick: Annotated[bool, Option("--quick", help="Fewer runs, in under 5 minutes.")] = False,
    retrain: Annotated[bool, Option("--retrain", help="Train the policies first.")] = False,
    policy: Policies = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    column_width: options.ColumnWidth = None,
    force: options.Force = False,
) -> None:
    """Rebuild a paper's results, its claims beside ours."""
    from evadebench.drawing.style import fitting_column
    from evadebench.studies.reproduction import reproduce as rebuild

    with fitting_column(column_width):
        claims, report = rebuild(paper, out, quick, retrain, policy or (), workers, cluster, force)
    results.table([(claim.verdict, claim.what, claim.ours) for claim in claims])
    results.lines(f"Report: {report}")
