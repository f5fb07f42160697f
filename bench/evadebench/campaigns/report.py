"""A campaign's `report.html` and `summary.csv`."""

from collections.abc import Sequence
from pathlib import Path

from evadebench.campaigns import figures, latency_figures
from evadebench.campaigns.pairing import COMPARED
from evadebench.campaigns.rows import (
    Difference,
    Estimate,
    Row,
    figures_in_tables,
    mean_in_table,
    success_of,
)
from evadebench.campaigns.store import sweep_figure
from evadebench.campaigns.summary import LATENCY, Summary
from evadebench.drawing.page import Page, percent
from evadebench.drawing.style import styled
from evadebench.drawing.tables import write_csv
from evadebench_configs.writing import as_toml, axis_label
from evadebench_decision.registry import find_engagement

# More could not be read. The CSV files have them all.
MOST_LINES = 60
MOST_PANELS = 12
MOST_FAILURES = 200
MOST_DISTRIBUTIONS = 12


def table_of(rows: Sequence[Row]) -> tuple[list[str], list[list[object]]]:
    """Return the headings and the lines of a table of some `rows`, for a page or a terminal."""
    shown = figures_in_tables(rows)
    headings = ["scenario", "policy", "runs", f"{success_of(rows)} (95%)", "timeouts", "errors"]
    headings += [figure.label for figure in shown]
    has_missed = any(row.missed_decisions for row in rows)
    if has_missed:
        headings.append("missed decisions")
    headings.append("opponent")
    lines = []
    for row in rows:
        rate = percent(row.escape_rate, row.escape_ci95)
        means = [mean_in_table(row, figure) for figure in shown]
        counts = [row.runs, rate, row.timeouts, row.errors]
        missed = [row.missed_decisions] if has_missed else []
        lines.append([row.place, row.policy, *counts, *means, *missed, row.opponent])
    return headings, lines


def results_table(page: Page, rows: Sequence[Row]) -> None:
    """Add to a `page` one line for each of some `rows`, and for each member of a group."""
    page.table(*table_of([row for group in rows for row in (group, *group.members)]))


def _latency_sweep(page: Page, summary: Summary) -> None:
    rows = summary.rows
    caption = (
        f"{success_of(rows).capitalize()} against {LATENCY}. A policy's prompt rate is its own at "
        "the least latency. It is below that where the whole 95% interval of the paired difference "
        "is."
    )
    figure = latency_figures.against_latency(rows, summary.losses, page.looks)
    page.figure(sweep_figure(LATENCY), caption, figure, *figures.numbers_of(rows))
    falls = latency_figures.first_falls(summary.losses)
    for fall in falls:
        page.text(
            f"{fall.first.place}: {fall.first.policy} falls below its prompt result, from "
            f"{percent(fall.second.escape_rate)} to {percent(fall.first.escape_rate)}."
        )
    if not falls:
        page.text("At none of these latencies is a policy surely below its prompt result.")


def _latencies(page: Page, summary: Summary) -> None:
    pairs = zip(summary.rows, summary.timings, strict=True)
    timed = [(row, timing) for row, timing in pairs if timing.durations]
    if not timed:
        return
    page.heading("Latencies")
    page.text(
        "A part's budget is a tick, at the pace or in real time. Without a pace, the policy's is "
        "the time between its decisions. timings.jsonl has each run's latencies."
    )
    latency_figures.latency_table(page, timed)
    if len(timed) <= MOST_DISTRIBUTIONS:
        latency_figures.latency_distributions(page, timed)


def _sweeps(page: Page, summary: Summary) -> None:
    rows = summary.rows
    for key in rows[0].point:

        def line(row: Row, key: str = key) -> str:
            others = (f"{name}={as_toml(row.point[name])}" for name in row.point if name != key)
            return ", ".join((row.policy, *others))

        across = (
            axis_label(find_engagement(rows[0].engagement).schema, key),
            lambda row, key=key: row.point[key],
        )
        if len(set(map(line, rows))) > MOST_LINES:
            continue
        if key == LATENCY and summary.losses:
            _latency_sweep(page, summary)
        else:
            caption = f"{success_of(rows).capitalize()} against {key}."
            figures.escape_curves(page, sweep_figure(key), caption, rows, across, line)


def _figures(page: Page, summary: Summary) -> None:
    rows = summary.rows
    if len(rows) <= MOST_LINES:
        figures.escape_rates(page, rows)
    if len({row.scenario for row in rows}) > MOST_PANELS:
        return
    if len({row.policy for row in rows}) > MOST_LINES:
        return
    if with_flares := [row for row in rows if row.mean_flares is not None]:
        page.heading("Escape against flares used")
        caption = "An escape rate alone proves nothing: up and to the left is better."
        across = ("mean flares used", lambda row: row.mean_flares)
        figures.escape_curves(
            page, "escape-against-flares", caption, with_flares, across, joined=False
        )
    missed = [
        (row, counts) for row, counts in zip(summary.rows, summary.misses, strict=True) if counts
    ]
    if 0 < len({row.place for row, _ in missed}) <= MOST_PANELS:
        page.heading("Miss distances")
        figures.miss_distances(page, *zip(*missed, strict=True))
    if rows[0].point:
        page.heading("Sweeps")
        _sweeps(page, summary)


def _with_interval(estimate: Estimate | None) -> str | None:
    if estimate is None:
        return None
    low, high = estimate.ci95
    return f"{estimate.value:z.3f} ({low:z.3f} to {high:z.3f})"


def _means(page: Page, rows: Sequence[Row]) -> None:
    lines = []
    for row in rows:
        pairs = ((row.mean_flares, row.flares_ci95), (row.mean_return, row.return_ci95))
        means = [
            _with_interval(Estimate(mean or 0, ends)) if ends else None for mean, ends in pairs
        ]
        if any(means):
            lines.append((row.place, row.policy, *means))
    if lines:
        page.heading("Means")
        page.text("The return is by the engagement's default reward. Intervals are Student's.")
        page.table(("scenario", "policy", "flares (95%)", "return (95%)"), lines)


def _differences(page: Page, differences: Sequence[Difference]) -> None:
    page.heading("Paired differences")
    lines = []
    for one in differences:
        gap = percent(one.difference, one.ci95)
        means = [_with_interval(one.means.get(name)) for name in COMPARED]
        lines.append((one.first.place, one.first.policy, one.second.policy, one.pairs, gap, *means))
    columns = ("Scenario", "First", "Second", "Pairs", "First less second (95% interval)")
    page.table((*columns, "The same, in flares", "The same, in return"), lines)
    if len(differences) <= MOST_LINES:
        figures.paired_differences(page, differences)
    else:
        values = map(figures.difference_values, differences)
        page.data("paired-differences", figures.DIFFERENCE_COLUMNS, values)


def write_report(folder: Path, summary: Summary) -> Path:
    """Write into a `folder` the report of a `summary`, and return its path."""
    rows = summary.rows
    write_csv(folder / "summary.csv", *figures.numbers_of(rows))
    page = Page(folder, "Campaign: " + ", ".join(dict.fromkeys(row.scenario for row in rows)))
    page.text(
        f"Opponent: {'; '.join(dict.fromkeys(row.opponent for row in rows))}. Every policy met the "
        "same seeds. Intervals are Wilson's; a group's is also as wide as Student's across its "
        "members. A timeout or an error counts against a rate. runs.csv has every "
        "run, and manifest.json the settings, seeds and model hashes."
    )
    for note in summary.notes:
        page.text(note)
    page.heading(f"{success_of(rows).capitalize()} rates")
    results_table(page, rows)
    _means(page, rows)
    with styled():
        _figures(page, summary)
        _latencies(page, summary)
        if summary.differences:
            _differences(page, summary.differences)
    if summary.failures:
        page.heading("Failures")
        page.text("These fly the first failures of each policy again, alone.")
        errors_first = sorted(summary.failures, key=lambda failure: not failure.raised)
        page.commands(f"{one.command}  # {one.why}" for one in errors_first[:MOST_FAILURES])
    return page.save()
