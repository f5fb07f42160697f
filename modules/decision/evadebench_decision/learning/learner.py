"""What a training asks of any learner."""

from typing import Any, Protocol

from torch import Tensor

from evadebench_decision.learning.episodes import Episodes
from evadebench_decision.learning.networks import Actor
from evadebench_decision.simulation import Integers


class Learner(Protocol):
    """One method of learning. In each round it explores for some whole episodes, and then learns.

    It draws from torch's global generator only, which the training seeds for each round.

    Attributes:
        actor: The deterministic policy, which is evaluated and in the end exported.
    """

    actor: Actor

    def explore(self, features: Tensor, episodes: Integers) -> Tensor:
        """Return the network's outputs, with this method's exploration.

        Args:
            features: The network's inputs, one row for each episode that has to decide.
            episodes: For each row, the index of its episode in the round.
        """

    def learn(self, flown: Episodes, progress: float) -> dict[str, float]:
        """Improve the actor, and return figures to plot, by name.

        Args:
            flown: The round that `explore` has just flown.
            progress: The share of the training's rounds that are done, from 0 to 1.
        """

    def forget(self) -> None:
        """Drop any stored experience, since the reward has changed. The networks are kept."""

    def state(self) -> dict[str, Any]:
        """Return all that a checkpoint needs, between two rounds, as tensors and plain values."""

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state`, which this release or an earlier one returned."""
