"""Hold a result to its scenario's [expect], and say by how much it misses."""

from collections.abc import Iterator, Mapping
from typing import Any

from evadebench_configs.expect import Bounds, Expect


def _misses(name: str, bounds: Bounds, value: float | None) -> Iterator[str]:
    if value is None:
        yield f"{name} is expected, but this run has none."
    elif bounds.min is not None and value < bounds.min:
        yield f"{name} is {value:.6g}: {bounds.min - value:.4g} under the expected {bounds.min:g}."
    elif bounds.max is not None and value > bounds.max:
        yield f"{name} is {value:.6g}: {value - bounds.max:.4g} over the expected {bounds.max:g}."


def check_expectations(expect: Expect, result: Mapping[str, Any]) -> Iterator[str]:
    """Yield one sentence for each expectation that a result does not meet.

    Args:
        expect: A scenario's [expect].
        result: A run's result, as `RunResult.to_dict` gives it.
    """
    if expect.outcome and result["outcome"] != expect.outcome:
        outcome = result["outcome"] or "cut short"
        yield f'The outcome is "{outcome}", not the expected "{expect.outcome}".'
    for name, bounds in expect:
        if isinstance(bounds, Bounds):
            yield from _misses(name, bounds, result["figures"].get(name, result.get(name)))
    for timed, limits in (expect.latency_ms or {}).items():
        for statistic, bounds in limits.items():
            value = result["latency_ms"].get(timed, {}).get(statistic)
            yield from _misses(f"latency_ms.{timed}.{statistic}", bounds, value)
