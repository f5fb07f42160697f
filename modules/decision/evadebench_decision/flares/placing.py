"""Where a run starts: the scenario's geometry, after its spread and its dispersion."""

import numpy as np

from evadebench_configs.flares import AIRCRAFT_MASS, FlareScenario, Spread
from evadebench_configs.support.compiled import compiled
from evadebench_decision import draws
from evadebench_decision.flares.dynamics import (
    AIRCRAFT,
    MASS,
    MISSILE,
    MISSILE_VELOCITY,
    VELOCITY,
    along,
)
from evadebench_decision.flares.vectors import Triple, minus, put_triple, triple
from evadebench_decision.simulation import Doubles, Record, Records

# A scenario's keys, as compiled code holds them. Each key of [spread] is its low and its high.
GEOMETRY = np.dtype(
    [
        ("aircraft_position", "f8", 3),
        ("aircraft_speed", "f8"),
        ("aircraft_heading", "f8"),
        ("aircraft_turn_rate", "f8"),
        ("missile_position", "f8", 3),
        ("missile_speed", "f8"),
        ("missile_heading", "f8"),
        ("missile_pitch", "f8"),
        *((f"spread_{key}", "f8", 2) for key in Spread.model_fields),
        ("dispersion", "f8"),
        ("has_spread", "?"),
        ("from_origin", "?"),
    ],
    align=True,
)

# The index of each dispersion factor's draw; a position takes three. They are part of every digest.
_AIRCRAFT_POSITION = 0
_AIRCRAFT_SPEED = 3
_MISSILE_POSITION = 6
_MISSILE_SPEED = 9
_SPREAD = 100  # The draws of [spread] count on from here.


def geometry_of(scenario: FlareScenario) -> Records:
    """Return where the runs of a `scenario` start, as an array of one GEOMETRY record."""
    geometry = np.zeros(1, GEOMETRY)
    tables = scenario.model_dump(include={"aircraft", "missile", "spread"}, exclude_none=True)
    del tables["aircraft"]["flares"]
    for name, table in tables.items():
        for key, value in table.items():
            geometry[f"{name}_{key}"] = value
    geometry["dispersion"] = scenario.dispersion
    geometry["has_spread"] = scenario.spread is not None
    geometry["from_origin"] = scenario.dispersion_from == "origin"
    return geometry


@compiled
def _factor(seed: int, index: int, dispersion: float) -> float:
    return 1 + draws.uniform(seed, draws.START, index, -dispersion, dispersion)


@compiled
def _dispersed(seed: int, index: int, dispersion: float, point: Triple, centre: Triple) -> Triple:
    """Scale a point's north and east from a centre's, and its altitude from 0."""
    return (
        centre[0] + (point[0] - centre[0]) * _factor(seed, index, dispersion),
        point[1] * _factor(seed, index + 1, dispersion),
        centre[2] + (point[2] - centre[2]) * _factor(seed, index + 2, dispersion),
    )


@compiled
def _drawn(seed: int, index: int, bounds: Doubles) -> float:
    return draws.uniform(seed, draws.START, _SPREAD + index, bounds[0], bounds[1])


@compiled
def place(run: Record, geometry: Record) -> None:
    """Write the starting state of a `run` that has its seed, from a scenario's `geometry`."""
    seed = run.seed
    dispersion = geometry.dispersion
    aircraft = triple(geometry.aircraft_position, 0)
    if geometry.has_spread:
        if not geometry.from_origin:
            # What is drawn stays within its bounds, which leaves only the altitude to disperse.
            aircraft = _dispersed(seed, _AIRCRAFT_POSITION, dispersion, aircraft, aircraft)
            dispersion = 0.0
        distance = _drawn(seed, 0, geometry.spread_range)
        elevation = _drawn(seed, 1, geometry.spread_elevation)
        azimuth = _drawn(seed, 2, geometry.spread_azimuth)
        heading = azimuth + _drawn(seed, 3, geometry.spread_aspect)
        speed = _drawn(seed, 4, geometry.spread_aircraft_speed)
        run.turn_rate = _drawn(seed, 5, geometry.spread_turn_rate)
        missile = minus(aircraft, along(distance, azimuth, elevation))
        missile_speed = _drawn(seed, 6, geometry.spread_missile_speed)
        missile_heading = azimuth + _drawn(seed, 7, geometry.spread_aim_error)
        missile_pitch = elevation + _drawn(seed, 8, geometry.spread_aim_error)
    else:
        heading = geometry.aircraft_heading
        speed = geometry.aircraft_speed
        run.turn_rate = geometry.aircraft_turn_rate
        missile = triple(geometry.missile_position, 0)
        missile_speed = geometry.missile_speed
        missile_heading = geometry.missile_heading
        missile_pitch = geometry.missile_pitch
    if dispersion > 0:
        centre = (0.0, 0.0, 0.0) if geometry.from_origin else missile
        aircraft = _dispersed(seed, _AIRCRAFT_POSITION, dispersion, aircraft, centre)
        missile = _dispersed(seed, _MISSILE_POSITION, dispersion, missile, centre)
        speed *= _factor(seed, _AIRCRAFT_SPEED, dispersion)
        missile_speed *= _factor(seed, _MISSILE_SPEED, dispersion)
    put_triple(run.state, AIRCRAFT, aircraft)
    put_triple(run.state, VELOCITY, along(speed, heading, 0.0))
    put_triple(run.state, MISSILE, missile)
    put_triple(run.state, MISSILE_VELOCITY, along(missile_speed, missile_heading, missile_pitch))
    run.state[MASS] = AIRCRAFT_MASS
