"""Find the slips in an engagement's declaration, before anything is flown by it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from evadebench_configs.expect import Expect
from evadebench_configs.scenario import Scenario
from evadebench_decision.engagement import BodyKind, Engagement, Figure, Observation, Outcome

AXES = "xyz"
# The names that the bench gives to values of its own, beside which an engagement's are put.
TAKEN_BY_OUTCOMES = ("error",)  # a campaign's word for a run that failed
TAKEN_BY_FIGURES = (
    *("cell", "scenario", "policy", "member", "seed", "digest", "error"),  # in runs.csv
    *(column.removeprefix("mean_") for column in ("mean_flares", "mean_miss_m")),  # in summary.csv
    *("is_success", "state"),  # in an environment's info
    "return",
    *Expect.model_fields,
)
TIMED_PARTS = ("policy", "charged", "decision", "scene", "detector", "link", "tick", "jitter")
TAKEN_BY_SERIES = (  # in an export
    *("tick", "time_s", "stale", "overrun", "wall_s", "missed_decisions", "reward", "events"),
    "chased",
    *(f"{part}_latency_ms" for part in TIMED_PARTS),
)


def check_declaration(engagement: Engagement) -> None:
    """Raise ValueError, naming the argument at fault, if an `engagement` cannot work."""
    _check_lists(engagement)
    _check_names(engagement)
    _check_values(engagement)
    _check_files(engagement)


def _check_lists(engagement: Engagement) -> None:
    kinds = {
        "observations": Observation,
        "actions": str,
        "outcomes": Outcome,
        "figures": Figure,
        "bodies": BodyKind,
    }
    for argument, kind in kinds.items():
        items = getattr(engagement, argument)
        is_list = isinstance(items, Sequence) and not isinstance(items, kind)
        if not is_list or not all(isinstance(item, kind) for item in items):
            raise ValueError(
                f"`{argument}` must be a tuple of {kind.__name__}. A tuple of one needs a comma."
            )
    for argument in ("observations", "actions", "outcomes", "rewards"):
        if not getattr(engagement, argument):
            raise ValueError(f"`{argument}` is empty, but needs at least one.")


def _check_names(engagement: Engagement) -> None:
    bodies = [body.name for body in engagement.bodies]
    positions = [f"{body}_{axis}_m" for body in bodies for axis in AXES]
    steps = [f"observation_{name}" for name in engagement.observation_names]
    steps += [f"action_{name}" for name in engagement.actions]
    figures = [figure.name for figure in engagement.figures]
    series = [one.name for one in engagement.layout.series]
    _check_distinct("bodies", bodies)
    _check_distinct("outcomes", engagement.outcome_names, TAKEN_BY_OUTCOMES)
    _check_distinct("figures", figures, TAKEN_BY_FIGURES)
    _check_distinct("layout.series", series, (*TAKEN_BY_SERIES, *positions, *steps))


def _check_distinct(argument: str, names: list[str], taken: Collection[str] = ()) -> None:
    for name in names:
        if not name:
            raise ValueError(f"`{argument}` has one without a name.")
        if names.count(name) > 1:
            raise ValueError(f'`{argument}` has "{name}" twice.')
        if name in taken:
            raise ValueError(f'`{argument}` has "{name}", a name that the bench uses. Rename it.')


def _check_values(engagement: Engagement) -> None:
    if getattr(engagement.schema, "tick", None) is Scenario.tick:
        raise ValueError(f"{engagement.schema.__name__} needs a property `tick`, in seconds.")
    if not engagement.successes:
        raise ValueError("`outcomes` has none with is_success=True, so no run could succeed.")
    for observation in engagement.observations:
        if not (observation.low <= observation.high and observation.scale > 0):
            raise ValueError(
                f'the observation "{observation.name}" needs low <= high, and a scale above 0.'
            )
    for body in engagement.bodies:
        if not re.fullmatch("#[0-9A-Fa-f]{6}", body.colour):
            raise ValueError(f'the colour of "{body.name}" is "{body.colour}", not #RRGGBB.')
    for view in engagement.layout.views:
        if not {view.across, view.up} <= set(range(len(AXES))):
            raise ValueError(f'the view "{view.title}" needs `across` and `up` from 0 to 2.')


def _check_files(engagement: Engagement) -> None:
    _check_folder("scenarios", engagement.scenarios)
    if engagement.recipes is not None:
        _check_folder("recipes", engagement.recipes)
    if engagement.suites is not None:
        _check_folder("suites", engagement.suites)
    default = engagement.scenarios / f"{engagement.default_scenario}.toml"
    if not default.is_file():
        raise ValueError(f"`default_scenario` names {default}, which does not exist.")


def _check_folder(argument: str, folder: object) -> None:
    if not isinstance(folder, Path):
        raise ValueError(f"`{argument}` must be a pathlib.Path, not {folder!r}.")
    if not folder.is_dir():
        raise ValueError(f"`{argument}` is {folder}, which is no folder.")
