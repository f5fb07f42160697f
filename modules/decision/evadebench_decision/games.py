"""The engagements, by the name that scenarios use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evadebench_decision.engagement import Engagement, Policy
from evadebench_decision.flares import baselines as flare_baselines
from evadebench_decision.flares.engagement import Flares
from evadebench_decision.orbit import baselines as orbit_baselines
from evadebench_decision.orbit.engagement import Orbit
from evadebench_decision.orbit.tracked import Tracked


@dataclass(frozen=True)
class Game:
    """An engagement, and the policies that come with it. Each callable takes a scenario first."""

    engagement: Callable[..., Engagement]
    baselines: Mapping[str, Callable[[Any, np.random.Generator], Policy]]
    # What a shipped network may ask to be fed in place of the observation, by name.
    adapters: Mapping[str, Callable[[Any, Policy], Policy]] = field(default_factory=dict)


GAMES = {
    "flares": Game(Flares, flare_baselines.BASELINES),
    "orbit": Game(Orbit, orbit_baselines.BASELINES, {"track": Tracked}),
}
