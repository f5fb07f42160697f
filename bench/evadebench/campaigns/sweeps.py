"""The points of a sweep: every combination of some keys' values."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from evadebench.campaigns.entrants import refuse_twins
from evadebench_configs.loader import plain
from evadebench_configs.support.errors import InputError
from evadebench_configs.writing import as_toml


def points_of(
    sweep: Mapping[str, Sequence[Any]], jobs_at_each: int, most_jobs: int, taker: str
) -> list[dict[str, Any]]:
    """Return each combination of a sweep's values, by key. No sweep has one, which is empty.

    Args:
        sweep: The values to try, by dotted key.
        jobs_at_each: How many jobs each point makes.
        most_jobs: Any more in all are refused.
        taker: What that refusal calls the whole, such as "a campaign".
    """
    values = plain(sweep)
    for key, listed in values.items():
        if not (listed and isinstance(listed, list)):
            raise InputError(f'The sweep of "{key}" needs a list of values.')
        refuse_twins(f"value of {key}", [as_toml(value) for value in listed])
    jobs = jobs_at_each * math.prod(map(len, values.values()))
    if jobs > most_jobs:
        raise InputError(f"That is {jobs} combinations, and {taker} takes {most_jobs} at most.")
    return [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]


def in_words(point: Mapping[str, Any]) -> list[str]:
    """Return each setting of a `point` as KEY=VALUE."""
    return [f"{key}={as_toml(value)}" for key, value in point.items()]
