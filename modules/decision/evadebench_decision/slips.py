"""Hold what an engagement's code gives to what it declared, and say where that code failed."""

import math
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError, EvadebenchError, InputError
from evadebench_decision.engagement import Engagement
from evadebench_proto.bench_pb2 import WorldState

if TYPE_CHECKING:
    from evadebench_decision.simulation import Simulation


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call an engagement's `function` with some `arguments`. What it raises is a BenchError."""
    try:
        return function(*arguments)
    except EvadebenchError:
        raise
    except Exception as error:
        name = getattr(function, "__qualname__", "the simulation")
        fault = f"{type(error).__name__}: {error}{_place_of(error)}"
        raise BenchError(f"{name} raised {fault}") from error


def _place_of(error: Exception) -> str:
    """Return the innermost line, of the file that `call` entered, that an `error` came through."""
    _, *frames = traceback.extract_tb(error.__traceback__)
    if not frames:
        return ""
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" ({own[-1].filename}, line {own[-1].lineno})"


def new_simulation(engagement: Engagement, scenario: Scenario, size: int) -> Simulation:
    """Return `size` runs of a `scenario`, which have the observations of their `engagement`."""
    simulation: Simulation = call(engagement.simulation, scenario, size)
    count = simulation.observations.shape[1]
    if count != len(engagement.observations):
        raise BenchError(
            f"{type(simulation).__name__} has room for {count} observations, but "
            f'"{engagement.name}" declares {len(engagement.observations)}: '
            f"{', '.join(engagement.observation_names)}."
        )
    if scenario.counts_time and simulation.timings is None:
        raise InputError(
            f'{type(simulation).__name__} keeps no `timings`, so "{engagement.name}" can fly no '
            '"decision_latency" and no "observation_delay".'
        )
    return simulation


def check_report(engagement: Engagement, simulation: Simulation) -> None:
    """Raise unless a `simulation` reports its first run as its `engagement` declares."""
    world = WorldState()
    call(simulation.report, world)
    method = f"{type(simulation).__name__}.report"
    if world.tick != simulation.runs["tick"][0]:
        raise BenchError(f"{method} must set world.tick to the run's tick.")
    if not world.bodies:
        raise BenchError(f"{method} must add at least one body.")
    kinds = [body.kind for body in world.bodies]
    for kind in kinds:
        if kinds.count(kind) > 1 and not engagement.body(kind).is_numbered:
            raise BenchError(
                f'{method} gave several bodies of the kind "{kind}". Give each a kind of its own, '
                "or give the BodyKind an `arrival` and each body a `number`."
            )


def wrong_series(engagement: Engagement, simulation: Simulation, count: int) -> BenchError:
    """Return the error for a `simulation` whose `count` of series is not its `engagement`'s."""
    names = [series.name for series in engagement.layout.series]
    return BenchError(
        f"{type(simulation).__name__}.report gave {count} series, but the layout declares "
        f"{len(names)}: {', '.join(names)}."
    )


def figures_of(engagement: Engagement, simulation: Simulation, index: int) -> dict[str, float]:
    """Return a finished run's figures, which are declared and finite, with counts as integers.

    Args:
        engagement: Declares them.
        simulation: Gives them.
        index: Of the run, in the batch.
    """
    given = call(simulation.figures, index)
    declared = engagement.figures_by_name
    figures = {}
    try:
        for name, value in given.items():
            if name not in declared:
                raise _bad_figures(simulation, f'"{name}", which is not declared in `figures`')
            if value is None or not math.isfinite(value):
                fault = f'{value} for "{name}". Leave out a figure that does not apply'
                raise _bad_figures(simulation, fault)
            figures[name] = round(float(value)) if declared[name].is_count else float(value)
    except AttributeError, TypeError:
        raise _bad_figures(simulation, f"{given!r:.200}, not a dict of numbers") from None
    return figures


def _bad_figures(simulation: Simulation, fault: str) -> BenchError:
    return BenchError(f"{type(simulation).__name__}.figures gave {fault}.")
