"""Commands that list and write files."""

import math
import shlex
import tomllib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evadebench.cli import options
from evadebench.cli.options import results, settings_of
from evadebench_configs.support.errors import InputError


def list_() -> None:
    """Show the shipped scenarios, policies, suites and recipes."""
    from evadebench_decision.recipes import RECIPES
    from evadebench_decision.registry import engagements
    from evadebench_decision.scenarios import SCENARIOS
    from evadebench_decision.suites import SUITES

    catalogues = {"Scenarios": SCENARIOS, "\nSuites": SUITES, "\nRecipes": RECIPES}
    for title, catalogue in catalogues.items():
        rows = []
        for name, path in catalogue.shipped.items():
            values = tomllib.loads(path.read_text("utf-8-sig"))
            rows.append(("", name, values.get("description", "")))
        results.lines(title)
        results.table(rows)
    results.lines("\nPolicies")
    results.table([("", one.name, ", ".join(one.policies)) for one in engagements()])


def new(
    file: Annotated[Path, Argument(metavar="NAME.toml")],
    source: Annotated[
        str, Option("--from", metavar="SCENARIO", help="What to start from.")
    ] = "head-on",
    force: options.Force = False,
) -> None:
    """Write a commented scenario to edit."""
    from evadebench_configs.support.outputs import claim, write_text
    from evadebench_configs.writing import scenario_text
    from evadebench_decision.scenarios import SCENARIOS, load_scenario

    text = scenario_text(load_scenario(source))
    with claim(file, force, (".toml",), SCENARIOS.files(source)) as path:
        write_text(path, text)
    results.lines(f"Wrote {file}. Edit it, then: evadebench run {shlex.quote(str(file))}")


def dataset(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    frames: Annotated[
        int,
        Option(metavar="N", min=1, max=10**6, help="To train on; val and test get a tenth each."),
    ] = 2000,
    scenario: Annotated[str, Option(help="Whose [sensor] to use.")] = "head-on",
    seed: options.Seed = None,
    set_: options.Set = None,
    force: options.Force = False,
) -> None:
    """Write labelled frames in YOLO's format."""
    from evadebench.progress import progress_bar
    from evadebench_configs.fields import check_seed
    from evadebench_configs.support.outputs import claim_folder
    from evadebench_decision.scenarios import load_scenario
    from evadebench_scene.dataset import OUTPUTS, write_dataset

    resolved = load_scenario(scenario, settings_of(set_))
    seed = check_seed(seed or 0)
    if resolved.camera is None:
        raise InputError(f"{scenario}: has no infrared sensor.")
    held_out = math.ceil(frames / 10)
    counts = {"train": frames, "val": held_out, "test": held_out}
    is_ours = (out / "truth" / "train.csv").exists()
    with claim_folder(out, OUTPUTS, force and is_ours) as present:
        if present and not is_ours:
            raise InputError(
                f"{present[0]}: is in the way, and is no data set of ours. Choose another folder."
            )
        if present:
            raise InputError(
                f"{present[0]}: exists already. Choose another folder, or pass --force."
            )
        with progress_bar("Rendering", shown=True) as report:
            write_dataset(out, counts, resolved.camera, seed, report)
    command = shlex.join(("yolo", "train", f"data={out / 'data.yaml'}"))
    results.lines(f"Wrote {sum(counts.values())} frames. Train with: {command}")
