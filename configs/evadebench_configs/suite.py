"""The schema of a suite: the tasks on which policies are scored."""

from typing import Annotated, Any, Literal

from pydantic import Field

from evadebench_configs.events import Line
from evadebench_configs.fields import EVALUATION_SEEDS, FROM_LIST, Fraction, Seed, Settings, between

SEEDS_PER_TASK = 10_000
Runs = Annotated[int, between(2, SEEDS_PER_TASK)]


class SuiteFile(Settings):
    """A list of tasks, and how their runs are scored."""

    format: Literal[1] = 1
    """The version of this file format."""
    version: Annotated[int, between(1, 1_000_000)] = 1
    """Of the suite. Raise it with any change, since scores compare only within one."""
    description: Line = ""
    """One line on what the suite is for."""
    runs: Runs = 100
    """Of each task, before any is left out."""
    quick_runs: Runs = 20
    """The same, under `--quick`."""
    seed: Seed = EVALUATION_SEEDS.start
    """That of the first task's first run. Each later task begins 10,000 further on."""
    idle: str = "none"
    """The shipped policy that takes no action. Only the runs that it loses are scored."""
    costs: dict[str, Fraction] | None = None
    """By figure, what each unit of it takes from a success. Without it, 0.05 for each flare."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Changes to every task's scenario, such as the scripts' tunings."""
    tasks: Annotated[tuple[dict[str, Any], ...], FROM_LIST, Field(min_length=1, max_length=100)]
    """Each table has a `name`, `extends`, and any changes. `held_out = true` marks a task that no
    shipped policy trains on."""
