"""The bait paper's claims and our targets, each judged by a stated rule."""

import csv
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from evadebench.campaigns.rows import Row
from evadebench.campaigns.statistics import margin_of_mean, wilson
from evadebench.drawing.page import percent
from evadebench.drawing.tables import ENCODING
from evadebench.studies.curves import episodes_to_converge, with_margin
from evadebench.studies.study import NOT_COMPARABLE, Card, Claim, agrees, met, rate, reproduced

FAR, NEAR = "tail-chase-far", ("tail-chase", "head-on", "high-approach")
SITUATIONS = (FAR, "head-on", "high-approach")
PAPER_RECIPES = ("bait-ddpg", "bait-pretrained", "bait-pools", "bait-improved", "bait-noisy")
# Table 5: escape without flares, escape with them, flares used, mean miss [m].
TABLE_5 = ((0.003, 0.968, 5, 670), (0.0024, 0.972, 4, 1000), (0.004, 0.96, 4, 750))
CALIBRATION = {"none": (0, 0.01), "random": (0.15, 0.7), "single": (0.75, 0.92)}
RATE_CAP = 0.99


@dataclass(frozen=True)
class Results:
    """All that was measured. Rows are by scenario and policy."""

    image: dict[tuple[str, str], Row]
    fitted: dict[tuple[str, str], Row]
    curves: list[Row]
    spread: tuple[int, int]  # escapes, of the geometries that hit without flares
    cards: Mapping[str, Sequence[Card]]
    decision_ms: dict[str, float]


def escapes_where_threatened(folder: Path, runs: int) -> tuple[int, int]:
    """Read a campaign of none and another policy; count the other's escapes where none was hit."""
    with (folder / "runs.csv").open(encoding=ENCODING, newline="") as file:
        outcomes = [row["outcome"] for row in islice(csv.DictReader(file), 2 * runs)]
    threatened = [
        ours for bare, ours in zip(outcomes[::2], outcomes[1::2], strict=True) if bare == "hit"
    ]
    return threatened.count("escaped"), len(threatened)


def flares_needed(points: Sequence[tuple[float, float]], escape: float) -> float:
    """Return the fewest flares with which a script escapes so often, from (flares, rate) points.

    Between two tunings, or one and no flares at all, it interpolates. If none is enough: infinity.
    """
    known = [(0.0, 0.0), *points]
    exact = [flares for flares, reached in known if reached >= escape]
    between = [
        float(np.interp(escape, (low, high), (fewer, more)))
        for (fewer, low), (more, high) in combinations(sorted(known, key=lambda point: point[1]), 2)
        if low < escape < high
    ]
    return min((*exact, *between), default=math.inf)


def _counts(cards: Sequence[Card], with_pretraining: bool = True) -> list[float]:
    counts = ((episodes_to_converge(card), card["pretraining"]) for card in cards)
    return [max(count - before * (not with_pretraining), 0) for count, before in counts if count]


def convergence_table(
    cards: Mapping[str, Sequence[Card]],
) -> tuple[Sequence[str], list[Sequence[object]]]:
    """Return the columns and rows of episodes to converge."""
    columns = (
        "Recipe",
        "Seeds converged",
        "Episodes flown",
        "To converge, with pre-training",
        "Without",
        "Best escape [%]",
    )
    return columns, [
        (
            recipe,
            f"{len(_counts(cards[recipe]))} of {len(cards[recipe])}",
            cards[recipe][0]["episodes"],
            with_margin(_counts(cards[recipe])),
            with_margin(_counts(cards[recipe], with_pretraining=False)),
            with_margin([100 * card["validation"]["escape_rate"] for card in cards[recipe]]),
        )
        for recipe in PAPER_RECIPES
    ]


def _learning(cards: Mapping[str, Sequence[Card]]) -> list[Claim]:
    plain, improved, noisy = (cards[f"bait-{name}"] for name in ("ddpg", "improved", "noisy"))
    slow, fast = _counts(plain), _counts(improved, with_pretraining=False)
    slow += [plain[0]["episodes"]] * (len(plain) - len(slow))  # These took at least so long.
    faster = 2 * len(fast) > len(improved) and (
        np.mean(slow) - np.mean(fast) > math.hypot(margin_of_mean(slow), margin_of_mean(fast))
    )

    def told(some: Sequence[Card], counts: Sequence[float]) -> str:
        return f"{with_margin(counts)} ({len(counts)} of {len(some)} seeds converged)"

    return [
        Claim(
            "Improved DDPG converges sooner than plain",
            "95 episodes against 177",
            f"{told(improved, fast)} after pre-training, against {told(plain, _counts(plain))}",
            "most seeds converge, and sooner by more than the margins",
            reproduced(faster),
        ),
        Claim(
            "It converges under Gaussian noise",
            "it does",
            told(noisy, _counts(noisy)),
            "most seeds converge",
            reproduced(2 * len(_counts(noisy)) > len(noisy)),
        ),
    ]


def papers(results: Results) -> list[Claim]:
    """Judge the paper's claims, by the policy that its method trained."""
    claims = _learning(results.cards)
    for name, (bare, escape, flares, miss) in zip(SITUATIONS, TABLE_5, strict=True):
        none, paper = results.image[name, "none"], results.image[name, "paper"]
        used, (_, high) = paper.mean_flares or 0, paper.escape_ci95
        claims += [
            Claim(
                f"{name}: escape without flares",
                percent(bare),
                percent(rate(none), none.escape_ci95),
                "within 1 point of the interval",
                reproduced(agrees(none, bare, 0.01)),
            ),
            Claim(
                f"{name}: escape with its policy",
                percent(escape),
                percent(rate(paper), paper.escape_ci95),
                "the interval reaches it",
                reproduced(high >= escape),
            ),
            Claim(
                f"{name}: flares used",
                str(flares),
                f"{used:.2f}",
                "within 1",
                reproduced(abs(used - flares) <= 1),
            ),
            Claim(
                f"{name}: mean miss",
                f"{miss} m",
                f"{paper.mean_miss_m or math.nan:.0f} m",
                "it hangs on the seeker",
                NOT_COMPARABLE,
            ),
        ]
    spent = results.decision_ms["paper"]
    return [
        *claims,
        Claim(
            "Time for a decision",
            "2.5 ms",
            f"{spent:.3f} ms",
            "the median is no longer",
            reproduced(spent <= 2.5),
        ),
    ]


def _against_scripts(results: Results, name: str) -> list[Claim]:
    ours, claims = results.fitted[name, "learned"], []
    escape = min(rate(ours), RATE_CAP)
    used = flares_needed([(ours.mean_flares or 0, rate(ours))], escape)
    for script, share, target in (
        ("timer", 0.75, "25% fewer flares"),
        ("feedback", 1.0, "no more flares"),
    ):
        rows = [row for row in results.curves if (row.scenario, row.policy) == (name, script)]
        needed = flares_needed([(row.mean_flares or 0, rate(row)) for row in rows], escape)
        theirs = (
            f"{needed:.2f}"
            if needed < math.inf
            else f"none of its tunings (at best {percent(max(map(rate, rows)))})"
        )
        winner = f"; {script} wins" * (needed < used)
        measured = f"{used:.2f} flares for {percent(escape)}, against {theirs}{winner}"
        rule = "both interpolated to one rate; fitted seeker"
        claims.append(
            Claim(
                f"{name}: learned against {script}",
                target,
                measured,
                rule,
                met(used <= share * needed),
            )
        )
    return claims


def targets(results: Results) -> list[Claim]:
    """Judge our own policy, the opponent's calibration and the fitted seeker."""
    claims = []
    for name in (*NEAR, FAR):
        row = results.image[name, "learned"]
        measured = f"{percent(rate(row), row.escape_ci95)} with {row.mean_flares:.2f} flares"
        enough = rate(row) >= 0.98 and (row.mean_flares or 0) <= 3
        claims.append(
            Claim(
                f"{name}: learned",
                "98% with at most 3 flares",
                measured,
                f"{row.runs} runs, image loop",
                met(enough),
            )
        )
        claims += _against_scripts(results, name)
    escapes, threatened = results.spread
    measured = percent(escapes / threatened, wilson(escapes, threatened)) if threatened else "none"
    rule = f"of the {threatened} that hit without flares"
    claims.append(
        Claim(
            "Random geometries: learned",
            "95%",
            measured,
            rule,
            met(escapes >= 0.95 * threatened > 0),
        )
    )

    spent, minutes = (
        results.decision_ms["learned"],
        results.cards["flares-learned"][0]["training_s"] / 60,
    )
    off = [
        f"{name} {policy} {percent(rate(row))}"
        for (name, policy), row in results.image.items()
        if policy in CALIBRATION
        and not CALIBRATION[policy][0] <= rate(row) <= CALIBRATION[policy][1]
    ]
    gaps = {
        key: abs(rate(row) - rate(results.image[key]))
        for key, row in results.fitted.items()
        if key[1] not in ("paper", "learned")
    }
    apart = [
        " ".join(key)
        for key, gap in gaps.items()
        if gap > 0.03 and not agrees(results.image[key], rate(results.fitted[key]), 0)
    ]
    return [
        *claims,
        Claim(
            "Learned: time for a decision", "0.1 ms", f"{spent:.3f} ms", "median", met(spent < 0.1)
        ),
        Claim(
            "Learned: time to train",
            "20 min",
            f"{minutes:.1f} min",
            "from its card",
            met(minutes < 20),
        ),
        Claim(
            "The opponent is calibrated",
            "three conditions",
            "; ".join(off) or "all hold",
            "in each situation",
            met(not off),
        ),
        Claim(
            "The fitted seeker follows the image loop",
            "3 points, or inside the interval",
            f"{100 * max(gaps.values()):.1f} points at most"
            + "".join(f"; not {one}" for one in apart),
            "each baseline in each situation",
            met(not apart),
        ),
    ]
