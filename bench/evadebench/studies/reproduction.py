"""`evadebench reproduce`."""

import json
from collections.abc import Sequence
from pathlib import Path

from evadebench.drawing.style import styled
from evadebench.studies import bait, orbit
from evadebench.studies.curves import for_shipping
from evadebench.studies.study import Study, shipped
from evadebench.studies.verdicts import Claim
from evadebench_configs.support.errors import InputError, suggest
from evadebench_configs.support.outputs import claim_folder, write_text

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
        cluster: The address of a Dask scheduler that flies the campaigns instead.
        force: Whether to replace what the folder holds.

    Returns:
        The judged claims and targets, and the path of the report.
    """
    if paper not in PAPERS:
        raise InputError(f'There is no paper "{paper}". {suggest(paper, PAPERS)}')
    module = PAPERS[paper]
    marker = out / "study.txt"
    outputs = (marker.name, "report.html", f"{paper}-curves.json", "figures/*.csv", "figures/*.pdf")
    with claim_folder(out, outputs, force=False) as present:  # Each is replaced, and none deleted.
        is_ours = marker in present and marker.read_bytes() == paper.encode()
        if present and not is_ours and not force:
            raise InputError(
                f"{out}: holds another report, with {present[0].name}. Choose another folder, or "
                "pass --force."
            )
        write_text(marker, paper)
        study = Study(out, quick, workers, cluster, force)
        if retrain:
            cards = study.train(module.TRAININGS, module.QUICK_TRAININGS)
            for name, recipe in module.SHIPPED_FROM.items():
                study.adopt(name, cards[recipe])
            curves = for_shipping(cards)
            write_text(out / f"{paper}-curves.json", json.dumps(curves) + "\n")
        else:
            curves = shipped(f"{paper}-curves.json")
        with styled():
            claims, page = module.report(study, curves, policies)
        return claims, page.save()
