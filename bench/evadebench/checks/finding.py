"""What `doctor` and `check-module` report."""

from typing import NamedTuple


class Finding(NamedTuple):
    """The outcome of one check."""

    passed: bool
    text: str  # what was checked, or what went wrong
