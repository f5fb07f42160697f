"""Refuse, by name, a flare scenario that would not fly as it is written."""

import math
from collections.abc import Collection

from evadebench_configs.flares import (
    AIRCRAFT_MASS,
    DRAWN_BY_SPREAD,
    EARTH_GM,
    EARTH_RADIUS,
    MAX_THRUST,
    NEEDED_WITHOUT_SPREAD,
    FlareScenario,
)
from evadebench_configs.loader import Document
from evadebench_configs.refusals import event_refusal, refusal, refuse_unreachable_events
from evadebench_configs.sensor import Sensor
from evadebench_configs.support.errors import InputError

_SPEED_KEYS = ("aircraft.speed", "spread.aircraft_speed", "dispersion")


def refuse_what_spread_overrides(document: Document, later_keys: Collection[str]) -> None:
    """Refuse a key that [spread] draws, if it is set together with [spread] or after it.

    Args:
        document: A scenario's values, before they are validated.
        later_keys: The keys that the first release lacked. It needed the drawn keys even beside
            [spread], so a file that it could have written, extending nothing, may have them.
    """
    if not isinstance(document.values.get("spread"), dict):
        return
    has_whole_geometry = all(document.origin(key) for key in NEEDED_WITHOUT_SPREAD)
    spread_layer = document.layers.index(document.origin("spread"))
    for layer in document.layers[spread_layer:]:
        if layer is None:
            continue
        drawn = [key for key in DRAWN_BY_SPREAD if document.origin(key) == layer]
        has_later_keys = any(document.origin(key) == layer for key in later_keys)
        extends_nothing = layer in document.files[:1]
        is_first_release = extends_nothing and has_whole_geometry and not has_later_keys
        if drawn and not is_first_release:
            keys = ", ".join(f'"{key}"' for key in drawn)
            raise InputError(
                f"{layer}: {keys} would be ignored, since [spread] draws all of [missile] and the "
                "aircraft's speed, heading and turn rate. Set the bounds in [spread] instead."
            )


def refuse_what_cannot_fly(scenario: FlareScenario, document: Document) -> None:
    """Refuse a key or an event of a valid `scenario`. `document` says where each came from."""
    set_by = document.origin("time_limit")
    limit = f'"time_limit" ({set_by})' if set_by else '"time_limit"'
    end = f"{limit} ends the run at {scenario.time_limit:g} s"
    refuse_unreachable_events(scenario, document, scenario.time_limit, end, least_range=0.0)
    _refuse_tight_turns(scenario, document)
    _refuse_unused_sensor(scenario, document)


def _top_speed(scenario: FlareScenario) -> float:
    """Return the most that the aircraft's speed can be drawn or dispersed to [m/s]."""
    if not scenario.spread:
        assert scenario.aircraft.speed
        return scenario.aircraft.speed * (1 + scenario.dispersion)
    if scenario.dispersion_from == "origin":
        return scenario.spread.aircraft_speed[1] * (1 + scenario.dispersion)
    return scenario.spread.aircraft_speed[1]


def _turning_acceleration(scenario: FlareScenario) -> float:
    """Return what thrust has left for a level turn, once it holds up the starting mass [m/s2].

    Gravity points at the Earth's centre, so away from the origin some of it is level too.
    """
    north, up, east = scenario.aircraft.position
    height = EARTH_RADIUS + up - abs(up) * scenario.dispersion
    gravity_per_metre = EARTH_GM / math.hypot(north, height, east) ** 3  # from the Earth's centre
    vertical_gravity = gravity_per_metre * height
    level_gravity = gravity_per_metre * math.hypot(north, east)
    level_thrust = math.sqrt((MAX_THRUST / AIRCRAFT_MASS) ** 2 - vertical_gravity**2)
    return level_thrust - level_gravity


def _refuse_tight_turns(scenario: FlareScenario, document: Document) -> None:
    speed = _top_speed(scenario)
    tightest = _turning_acceleration(scenario) / speed

    def fault(rate: float) -> str:
        return (
            f"asks for {rate:g} rad/s, but at up to {speed:g} m/s the {MAX_THRUST / 1000:g} kN of "
            f"thrust holds a level turn of {math.floor(tightest * 1e4) / 1e4:g} rad/s at most. "
            "Turn or fly more slowly"
        )

    key = "aircraft.turn_rate"
    rate = scenario.aircraft.turn_rate
    if scenario.spread:
        key = "spread.turn_rate"
        rate = max(scenario.spread.turn_rate, key=abs)
    if abs(rate) > tightest:
        raise refusal(document, key, fault(rate), *_SPEED_KEYS)
    for number, event in enumerate(scenario.events, start=1):
        if event.turn_rate and abs(event.turn_rate) > tightest:
            raise event_refusal(document, number, f'"turn_rate" {fault(event.turn_rate)}')


def _refuse_unused_sensor(scenario: FlareScenario, document: Document) -> None:
    """The ideal seeker takes the sensor's field of view, and no pictures."""
    if scenario.seeker != "ideal":
        return
    for key in ("band", "noise", "blank"):
        if getattr(scenario.sensor, key) != Sensor.model_fields[key].default:
            fault = 'would be ignored by the "ideal" seeker. It needs seeker = "image"'
            raise refusal(document, f"sensor.{key}", fault, "seeker")
