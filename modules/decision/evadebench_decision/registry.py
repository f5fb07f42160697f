"""Find the installed engagements. Ours are found just as anyone's are: by their entry points."""

import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

from evadebench_configs.support.errors import InputError, suggest

if TYPE_CHECKING:
    from evadebench_configs.scenario import Scenario
    from evadebench_decision.engagement import Engagement

GROUP = "evadebench.engagements"


@cache
def _entry_points() -> dict[str, list[EntryPoint]]:
    by_name: dict[str, list[EntryPoint]] = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        by_name.setdefault(entry.name, []).append(entry)
    return by_name


def engagement_names() -> list[str]:
    """Return the name of each installed engagement, without importing any."""
    return list(_entry_points())


def environment_id(name: str) -> str:
    """Return Gymnasium's id for the engagement of this `name`."""
    words = name.replace("_", "-").split("-")
    return f"evadebench/{''.join(word.capitalize() for word in words)}-v0"


@cache
def find_engagement(name: str) -> Engagement:
    """Return the engagement of this `name`, or raise InputError if it is missing or broken."""
    from evadebench_decision.declaration import check_declaration
    from evadebench_decision.engagement import Engagement

    if name not in _entry_points():
        hint = suggest(name, engagement_names()) if _entry_points() else "Install evadebench again."
        raise InputError(f'No engagement "{name:.80}" is installed. {hint}')
    entry, *rivals = _entry_points()[name]
    if rivals:
        raise InputError(
            f'Both {entry.value} and {rivals[0].value} are the engagement "{name}". Uninstall one.'
        )
    broken = f'The engagement "{name}" ({entry.value}) cannot be loaded'
    try:
        engagement = entry.load()
    except Exception as error:
        raise InputError(f"{broken}: {type(error).__name__}: {error}") from None
    if not isinstance(engagement, Engagement) or engagement.name != name:
        raise InputError(f"{broken}: it is no Engagement of that name.")
    try:
        check_declaration(engagement)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{broken}: {error}") from None
    return engagement


def engagement_of(scenario: Scenario) -> Engagement:
    """Return the engagement that a `scenario` is of."""
    return find_engagement(scenario.engagement)


@cache
def engagements() -> list[Engagement]:
    """Return every engagement that loads. One that does not is named, and stops no other."""
    loaded = []
    for name in engagement_names():
        try:
            loaded.append(find_engagement(name))
        except InputError as error:
            print(error, file=sys.stderr)
    return loaded
