"""What an engagement is: all that the bench needs to know of one game.

A package adds one by naming an `Engagement` under the entry-point group `evadebench.engagements`.
docs/own-engagement.md builds one step by step. Every command reads the declaration, so keep its
module quick to import, and name slow parts with `deferred`.
"""

import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError
from evadebench_decision.palette import PURPLE
from evadebench_decision.registry import find_engagement
from evadebench_proto.bench_pb2 import Layout, WorldState

if TYPE_CHECKING:
    import numpy as np

    from evadebench_decision.learning.views import View
    from evadebench_decision.simulation import BatchPolicy, Doubles, Policy, Simulation
    from evadebench_decision.task import Reward

Figures = Mapping[str, float]  # of a finished run, by name


class Observation(NamedTuple):
    """One number that a policy sees."""

    name: str
    low: float = -math.inf  # the least in any scenario
    high: float = math.inf  # and the most
    scale: float = 1.0  # its usual size, by which the "plain" view divides it for a network


class Outcome(NamedTuple):
    """One way in which a run can end."""

    name: str
    is_success: bool = False  # A campaign's rate is the share of runs that end so.
    truncates: bool = False  # It is a time limit, and not an end that the game itself has.


class Figure(NamedTuple):
    """One number that sums a run up."""

    name: str  # with its unit, such as miss_distance_m
    label: str  # of its column in a table, such as "miss [m]"
    description: str = ""
    is_count: bool = False  # It is a whole number.
    in_tables: bool = True  # A campaign's tables give its mean.


class BodyKind(NamedTuple):
    """One kind of thing that has a track."""

    name: str
    colour: str = PURPLE  # as #RRGGBB
    arrival: str = ""  # for a kind that comes and goes in numbers: what a new one does, "burns"

    @property
    def is_numbered(self) -> bool:
        """Whether a run can have any number of them."""
        return bool(self.arrival)


class OperatorCommand(NamedTuple):
    """Something that a person at the console can do to a run."""

    label: str  # of its entry in the menu
    key: str  # such as "W"
    event: Callable[[WorldState], Mapping[str, object]]  # its keys, from the present state
    needs_control: bool = False  # The policy's next action would undo it, so it takes over first.


class Opponent(NamedTuple):
    """What a result was measured against."""

    name: str  # a frozen version, and then any variant of it, such as "orbit-1 sogl"
    changes: Sequence[str] = ()  # whatever makes it another than that


@dataclass(frozen=True)
class Batched:
    """A script that is written for many runs at once, so that campaigns can fly it in batches.

    Attributes:
        build: From a scenario and each run's generator, to their `BatchPolicy`.
    """

    build: Callable[[Any, Sequence[np.random.Generator]], BatchPolicy]

    def __call__(self, scenario: Any, generator: np.random.Generator) -> Policy:
        """Return it for one run of a `scenario`, which has its own `generator`."""
        from evadebench_decision.simulation import for_one_run

        return for_one_run(self.build(scenario, [generator]))


def deferred(reference: str) -> Callable[..., Any]:
    """Return a function that calls a `reference`, "module:name", and imports it only then."""
    return partial(_call, reference)


def _call(reference: str, *arguments: Any) -> Any:
    return pkgutil.resolve_name(reference)(*arguments)


@dataclass(frozen=True, kw_only=True, eq=False)
class Engagement:
    """One game.

    Attributes:
        name: As a scenario's `engagement` key and the entry point give it.
        schema: The keys of its scenarios.
        scenarios: The folder of its shipped scenarios.
        default_scenario: The one that its environments and `doctor` fly.
        simulation: From a scenario and a number of runs, to their physics.
        observations: What a policy sees, in order.
        actions: The name of each number, from -1 to 1, that a policy gives.
        outcomes: The ways to end. A run's `outcome` field counts them from 1; 0 is still flying.
        figures: What `Simulation.figures` can give.
        bodies: The kinds of body that `Simulation.report` gives.
        layout: The views of the tracks, and the series that `Simulation.report` gives.
        baselines: Scripted policies by name. Each is built from a scenario and a run's generator.
            One may be `Batched`.
        rewards: By name. The first is the default.
        return_is_one_step: Whether that, for one step from a run's start to its end, is its return.
        held: From an action, to one that only keeps it in force until the policy's next decision.
        success: The noun for a run that ends well, as in "escape rate".
        trained: The ONNX file of each shipped, learned policy, by name.
        adapters: What such a file may ask, by name, to have put between it and the observation.
            Each is built from a scenario, a number of runs and the network.
        views: How a network can see it, by the name that a recipe gives. "plain" is always there.
        recipes: The folder of its shipped recipes.
        suites: The folder of its shipped suites.
        commands: What an operator can do.
        opponent: Names the opponent of a scenario.
        model_files: The files, by name, that decide a scenario's runs, apart from the policy's.
        verdict: Says how a run ended, from its figures and its length [s]; by default, lists them.
        status: Says in one sentence what is going on, for the console.
        milestones: From one world and a later one, to a line for each thing of note between them.
    """

    name: str
    schema: type[Scenario]
    scenarios: Path
    default_scenario: str
    simulation: Callable[[Any, int], Simulation]
    observations: Sequence[Observation]
    actions: Sequence[str]
    outcomes: Sequence[Outcome]
    figures: Sequence[Figure]
    bodies: Sequence[BodyKind]
    layout: Layout
    baselines: Mapping[str, Callable[[Any, np.random.Generator], Policy]]
    rewards: Mapping[str, Reward]
    return_is_one_step: bool = False
    held: Callable[[Doubles], Doubles] = lambda action: action.copy()
    success: str = "success"
    trained: Mapping[str, Path] = field(default_factory=dict)
    adapters: Mapping[str, Callable[[Any, int, BatchPolicy], BatchPolicy]] = field(
        default_factory=dict
    )
    views: Mapping[str, Callable[[], View]] = field(default_factory=dict)
    recipes: Path | None = None
    suites: Path | None = None
    commands: Sequence[OperatorCommand] = ()
    opponent: Callable[[Any], Opponent] = lambda scenario: Opponent("none")
    model_files: Callable[[Any], Mapping[str, Path]] = lambda scenario: {}
    verdict: Callable[[Figures, float], str] | None = None
    status: Callable[[WorldState], str] = lambda world: ""
    milestones: Callable[[WorldState, WorldState], Iterable[str]] = lambda before, after: ()

    @property
    def policies(self) -> list[str]:
        """The names of its shipped policies."""
        return [*self.trained, *self.baselines]

    @property
    def observation_names(self) -> list[str]:
        """The name of each number that a policy sees."""
        return [observation.name for observation in self.observations]

    @property
    def outcome_names(self) -> list[str]:
        """The name of each way to end."""
        return [outcome.name for outcome in self.outcomes]

    @property
    def successes(self) -> list[str]:
        """The names of the outcomes that count as a success."""
        return [outcome.name for outcome in self.outcomes if outcome.is_success]

    @cached_property
    def figures_by_name(self) -> dict[str, Figure]:
        """Each figure that a run can have."""
        return {figure.name: figure for figure in self.figures}

    def outcome(self, code: int) -> Outcome:
        """Return the outcome whose `code` is in a finished run's `outcome` field."""
        if not 1 <= code <= len(self.outcomes):
            known = (f"{number} is {name}" for number, name in enumerate(self.outcome_names, 1))
            raise BenchError(
                f'A run of "{self.name}" has the outcome {code}, but only these are declared: '
                f"{', '.join(known)}."
            )
        return self.outcomes[code - 1]

    def body(self, kind: str) -> BodyKind:
        """Return a kind of body by its name; a plain one, if it was not declared."""
        for body in self.bodies:
            if body.name == kind:
                return body
        return BodyKind(kind)

    def typed_figures(self, figures: Figures) -> dict[str, float]:
        """Return a run's `figures` in their declared order, with counts as integers."""
        typed = {}
        for figure in self.figures:
            if figure.name in figures:
                value = figures[figure.name]
                typed[figure.name] = round(value) if figure.is_count else value
        for name in sorted(figures.keys() - typed.keys()):
            typed[name] = figures[name]
        return typed

    def describe(self, figures: Figures, seconds: float) -> str:
        """Say how a run ended, given its `figures` and that it lasted so many `seconds`."""
        if self.verdict:
            return self.verdict(figures, seconds)
        shown = [figure for figure in self.figures if figure.name in figures]
        parts = [f"{figure.label} {figures[figure.name]:.4g}" for figure in shown]
        return ", ".join((f"after {seconds:.2f} s", *parts))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy it as its name: there is one of each in a process."""
        return find_engagement, (self.name,)
