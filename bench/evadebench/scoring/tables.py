"""The leaderboard as a table, for a page or a terminal."""

from collections.abc import Sequence

from evadebench.campaigns.statistics import Interval
from evadebench.scoring.rows import Score

QUICK = "These are quick scores, of few runs and with no image loop. Do not quote them."


def ranked(rows: Sequence[Score]) -> list[Score]:
    """Return some `rows`, the best first."""
    return sorted(rows, key=lambda row: -row.score)


def with_interval(value: float, interval: Interval, sign: str = "") -> str:
    """Return a `value` and its `interval` to three places; with the `sign` "+", always signed."""
    low, high = interval
    return f"{value:{sign}z.3f} ({low:{sign}z.3f} to {high:{sign}z.3f})"


def leaderboard(rows: Sequence[Score]) -> tuple[list[str], list[list[object]]]:
    """Return the headings and the lines of a table of some `rows`. Equal scores share a rank."""
    first = rows[0]
    score = "quick score (95%)" if first.quick else "score (95%)"
    headings = ["rank", "policy", score, "held out", f"less {first.reference} (95%)", "errors"]
    lines: list[list[object]] = []
    for row in ranked(rows):
        rank = 1 + len([other for other in rows if other.score > row.score])
        held_out = None if row.held_out_score is None else f"{row.held_out_score:.3f}"
        difference = None
        if row.policy != row.reference:
            difference = with_interval(row.difference, row.difference_ci95, "+")
        interval = with_interval(row.score, row.score_ci95)
        lines.append([rank, row.policy, interval, held_out, difference, row.errors])
    return headings, lines
