"""The rewards of a run on the bench: what its environment would pay, by the default reward."""

import numpy as np

from evadebench_decision.engagement import Engagement
from evadebench_decision.simulation import Doubles, Simulation
from evadebench_decision.task import Task, find_reward


class Judge:
    """Follows the one run of a `simulation` of an `engagement`.

    Attributes:
        total: The return so far.
    """

    def __init__(self, engagement: Engagement, simulation: Simulation) -> None:
        self._task = Task(engagement, simulation, find_reward(engagement, None))
        self._can_sum_at_once = engagement.return_is_one_step
        self._actions = np.zeros((1, len(engagement.actions)))

    def begin_run(self, each_step: bool) -> None:
        """Begin with a run that has just started, and say whether `each_step` is wanted."""
        self.total = 0.0
        self.judges_each_step = each_step or not self._can_sum_at_once
        self._task.remember()

    def begin_step(self, action: Doubles) -> None:
        """Note the state in which an `action` is decided on."""
        self._actions[0] = action
        self._task.remember()

    def end_step(self) -> float:
        """Return the reward for what has been flown since the last state that was noted."""
        reward = float(self._task.judge(self._actions).rewards[0])
        self.total += reward
        return reward
