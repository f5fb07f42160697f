"""Refuse, by name, what a schema allows but would not fly as it is written.

These rules judge what a user asks for. What was recorded has flown, and is not judged again.
"""

from evadebench_configs.loader import Document
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, sentence


def refusal(document: Document, key: str, fault: str, *causes: str) -> InputError:
    """Return the error for a key, blaming the file or setting that last set it or a cause.

    Args:
        document: Says where each key came from.
        key: The dotted key.
        fault: What is wrong, in words that follow the key.
        *causes: Other dotted keys that bring the fault about.
    """
    origin = document.origin(key, *causes) or document.name
    return InputError(sentence(f'{origin}: "{key}" {fault}'))


def event_refusal(document: Document, number: int, fault: str) -> InputError:
    """Return the error for the event of this `number` in a `document`, with its `fault`."""
    return InputError(f"{document.origin('events') or document.name}: event {number}: {fault}.")


def refuse_unreachable_events(
    scenario: Scenario,
    document: Document,
    end_time: float,
    end: str,
    least_range: float,
) -> None:
    """Raise InputError for an event that can never fire.

    Args:
        scenario: Holds the events.
        document: Says where they came from.
        end_time: When every run has ended [s].
        end: Why, for the message.
        least_range: Under which no tick starts [m].
    """
    end_tick = scenario.ticks_in(end_time)
    last_time = (end_tick - 1) * scenario.tick
    for number, event in enumerate(scenario.events, start=1):
        if event.at and event.at > last_time and scenario.ticks_in(event.at) >= end_tick:
            raise event_refusal(
                document,
                number,
                f'"at" is {event.at:g} s, so it would never fire: {end}, and the last tick '
                f"starts at {last_time:g} s. Move it, or replace the events, as --set "
                "'events=[]' does",
            )
        if event.range_below is not None and event.range_below <= least_range:
            raise event_refusal(
                document,
                number,
                f'"range_below" is {event.range_below:g} m, so it would never fire: no tick '
                f"starts at a range under {least_range:g} m",
            )
