"""What each round of a training flies: which scenarios, for which reward, under how much noise."""

from collections.abc import Mapping, Sequence
from typing import Any

from evadebench_configs.recipe import OffPolicyRecipe, PolicyRecipe
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, suggest
from evadebench_decision.learning.checkpoint import Progress
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import load_scenario
from evadebench_decision.task import Reward, find_reward

PRETRAINING_REWARD = "escape"


class Curriculum:
    """The recipe's own scenarios and reward, after whatever easier rounds it asks for.

    Only the recipes of DDPG and TD3 can ask for any: those are the two papers' additions.

    Args:
        recipe: Gives the reward, the easier stages and the pre-training.
        scenarios: The recipe's, resolved.
        reward: The recipe's, if it has been loaded already.

    Attributes:
        scenarios: Those of the last stage.
        evaluation_scenarios: On which the policy is evaluated.
        reward: The recipe's own.
        evaluation_reward: By which the policy is evaluated.
        pretraining_rounds: How many of the first rounds pay for an escape alone.
        observation_noise: The deviation of the noise on the network's inputs while it trains.
    """

    def __init__(
        self, recipe: PolicyRecipe, scenarios: Sequence[Scenario], reward: Reward | None = None
    ) -> None:
        self.scenarios = _for_learning(scenarios, changes={})
        self.evaluation_scenarios = _for_learning(scenarios, recipe.evaluation_changes)
        self.engagement = engagement_of(self.scenarios[0])
        self.reward = reward or find_reward(self.engagement, recipe.reward)
        self.evaluation_reward = self.reward
        if recipe.evaluation_reward is not None:
            self.evaluation_reward = self._shipped_reward(recipe.evaluation_reward)
        self.pretraining_rounds = 0
        self.observation_noise = 0.0
        self._easier_stages = []
        if isinstance(recipe, OffPolicyRecipe):
            self.pretraining_rounds = recipe.pretraining_rounds
            self.observation_noise = recipe.observation_noise
            self._easier_stages = [_for_learning(scenarios, one) for one in recipe.curriculum]
            self._stage_rounds = recipe.stage_rounds
            self._stage_threshold = recipe.stage_threshold
        if self.pretraining_rounds and PRETRAINING_REWARD not in self.engagement.rewards:
            raise InputError(
                f'"{self.engagement.name}" has no reward "{PRETRAINING_REWARD}", which '
                'pre-training pays. Set "pretraining_rounds" to 0.'
            )

    def _shipped_reward(self, name: str) -> Reward:
        rewards = self.engagement.rewards
        if name not in rewards:
            raise InputError(
                f'"evaluation_reward" is "{name}", which "{self.engagement.name}" does not have. '
                + suggest(name, rewards)
            )
        return rewards[name]

    @property
    def decision_period(self) -> float | None:
        """That of the last stage's scenarios [s], or None if they differ."""
        periods = {scenario.seconds_per_decision for scenario in self.scenarios}
        return periods.pop() if len(periods) == 1 else None

    def next_round(self, progress: Progress) -> tuple[list[Scenario], Reward]:
        """Return the scenarios and the reward of the round that comes after some `progress`."""
        scenarios = self.scenarios
        if progress.stage < len(self._easier_stages):
            scenarios = self._easier_stages[progress.stage]
        if progress.round < self.pretraining_rounds:
            return scenarios, self.engagement.rewards[PRETRAINING_REWARD]
        return scenarios, self.reward

    def stage_is_over(self, progress: Progress, figures: Mapping[str, float]) -> bool:
        """Return whether to go on to the next stage.

        Args:
            progress: With the round that has just ended.
            figures: What the learner reported of that round.
        """
        if progress.stage >= len(self._easier_stages):
            return False
        least, most = self._stage_rounds
        rounds = progress.round - progress.stage_began
        has_settled = abs(figures["loss_change"]) < self._stage_threshold
        return rounds >= most or (rounds >= least and has_settled)


def _for_learning(scenarios: Sequence[Scenario], changes: Mapping[str, Any]) -> list[Scenario]:
    """Return scenarios with a stage's changes, and with a stand-in for any image loop."""
    flown = []
    for number, scenario in enumerate(scenarios, start=1):
        if changes:
            scenario = load_scenario(scenario, changes)
        if reason := scenario.bench_only():
            raise InputError(f"The recipe's scenario {number}: {reason}, not in training.")
        flown.append(scenario.without_images())
    if len({scenario.engagement for scenario in flown}) > 1:
        raise InputError("A recipe's scenarios must all be of one engagement.")
    return flown
