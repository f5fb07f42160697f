"""`evadebench reproduce`."""

import json
from collections.abc import Sequence
from pathlib import Path

from evadebench.drawing.page import claim_report
from evadebench.drawing.style import styled
from evadebench.studies import bait, orbit
from evadebench.studies.study import Study, shipped
from evadebench.studies.verdicts import Claim
from evadebench_configs.support.errors import InputError, suggest
from evadebench_configs.support.outputs import write_text

PAPERS = {"bait": bait, "orbit": orbit}


def reproduce(
    paper: str,
    out: Path,
    quick: bool = False,
    retrain: bool = False,
    policies: Sequence[str] = (),
    workers: int | None = None,
    cluster: str | None = None,
    force: bool = False,
) -> tuple[list[Claim], Path]:
    """Rebuild one paper's results in a folder, going on from what is there.

    Args:
        paper: "bait" or "orbit".
        out: The folder.
        quick: Whether to train briefly, and fly a small share of the runs.
        retrain: Whether to train every policy first, in place of flying the shipped ones.
        policies: The user's own, which get rows beside ours.
        workers: How many local processes to use; None is one for each core.
        cluster: The address of a Dask scheduler that trains and flies instead.
        force: Whether to replace what the folder holds.

    Returns:
        The judged claims and targets, and the path of the report.
    """
    if paper not in PAPERS:
        raise InputError(f'There is no paper "{paper}". {suggest(paper, PAPERS)}')
    module = PAPERS[paper]
    curves = f"{paper}-curves.json"
    with claim_report(out, paper, (curves, "figures/*.csv", "figures/*.pdf"), force):
        study = Study(out, quick, workers, cluster, force)
        if retrain:
            cards = module.retrain(study)
            write_text(out / curves, json.dumps(cards, separators=(",", ":")) + "\n")
        else:
            cards = shipped(curves)
        with styled():
            claims, page = module.report(study, cards, policies)
        return claims, page.save()
