"""The camera that the infrared scene draws for, and whose frames the detector sees."""

import json
from typing import Annotated, Self

from pydantic import model_validator

from evadebench_configs.fields import FROM_LIST, ORDERED, RADIANS, Settings, between
from evadebench_configs.loader import Document
from evadebench_configs.support.errors import InputError

Wavelength = Annotated[float, between(1, 20, "micrometres")]


class Sensor(Settings):
    """The missile's camera. With any change, the opponent is no longer the standard one."""

    width: Annotated[int, between(32, 1280, "pixels")] = 256
    """[pixels]"""
    height: Annotated[int, between(32, 1024, "pixels")] = 256
    """[pixels]"""
    field_of_view: Annotated[float, between(0.01, 1.5, RADIANS)] = 0.07
    """Across the width [rad]; 0.07 is 4 degrees. Pixels are square."""
    band: Annotated[tuple[Wavelength, Wavelength], FROM_LIST, ORDERED] = (3.0, 5.0)
    """Shortest and longest wavelength [micrometres]."""
    noise: Annotated[float, between(0, 1000)] = 1.0
    """Multiplies the temporal noise and the fixed pattern; 0 removes both."""
    blank: bool = False
    """Cover the lens."""

    @model_validator(mode="after")
    def _band_has_width(self) -> Self:
        shortest, longest = self.band
        if longest - shortest < 0.01:
            raise ValueError("needs a band at least 0.01 micrometres wide")
        return self


def sensor_in(scenario_json: str) -> Sensor:
    """Return the [sensor] of a set-up's `scenario_json`, which is all that two modules read."""
    try:
        values = dict(json.loads(scenario_json)["sensor"])
    except ValueError, TypeError, LookupError, RecursionError:
        raise InputError("The scenario of this run has no infrared sensor.") from None
    return Document("The set-up", values).validate(Sensor)
