"""Train a policy by a recipe: fly a round, learn, and now and then evaluate and save."""

import copy
import math
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from evadebench_configs.fields import EVALUATION_SEEDS, VALIDATION_SEEDS
from evadebench_configs.recipe import EvolutionRecipe, OffPolicyRecipe, OnPolicyRecipe
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.generators import seed_all
from evadebench_decision.learning.checkpoint import Progress, load_checkpoint, save_checkpoint
from evadebench_decision.learning.curriculum import Curriculum
from evadebench_decision.learning.episodes import ScenarioBatch, fly_episodes
from evadebench_decision.learning.event_log import EventLog
from evadebench_decision.learning.evolution import Evolution
from evadebench_decision.learning.export import export_policy
from evadebench_decision.learning.learner import Learner
from evadebench_decision.learning.networks import WIDE_LAYER
from evadebench_decision.learning.off_policy import OffPolicy
from evadebench_decision.learning.on_policy import OnPolicy
from evadebench_decision.learning.views import View, find_view
from evadebench_decision.task import Reward

Recipe = OffPolicyRecipe | OnPolicyRecipe | EvolutionRecipe

# By a recipe's method. Each is built from a view, the recipe and a device.
LEARNERS: dict[str, Callable[[View, Any, torch.device], Learner]] = {
    "ddpg": OffPolicy,
    "td3": OffPolicy,
    "ppo": OnPolicy,
    "es": Evolution,
}
CHECKPOINT = "checkpoint.pt"
EXPORT_CHECK_RUNS = 16
SEED_LIMIT = 2**62  # A round's episodes count their seeds up from one under this.


class Training:
    """One policy's training, in a folder of its own.

    Args:
        recipe: How to learn.
        scenarios: The recipe's scenarios, resolved.
        seed: Keys the first weights and every later draw.
        reward: The recipe's, if it has been loaded already.

    Attributes:
        reward: The recipe's, loaded.
        progress: How far it has come.
    """

    def __init__(
        self, recipe: Recipe, scenarios: Sequence[Scenario], seed: int, reward: Reward | None = None
    ) -> None:
        _check_validation_fits(recipe)
        self._recipe = recipe
        self._seed = seed
        self._device = _find_device(recipe)
        self._curriculum = Curriculum(recipe, scenarios, reward)
        self.reward = self._curriculum.reward
        self._engagement = self._curriculum.engagement
        self._view = find_view(self._engagement, recipe.view)
        torch.manual_seed(seed)
        self._learner = LEARNERS[recipe.method](self._view, recipe, self._device)
        self.progress = Progress()

    def resume(self, out: Path) -> None:
        """Take up the last checkpoint in the training's folder, `out`, if there is one."""
        if (out / CHECKPOINT).exists():
            self.progress = load_checkpoint(out / CHECKPOINT, self._learner, self._device)

    def run(
        self, out: Path, report: Callable[[int, str], None], seconds: float = math.inf
    ) -> dict[str, Any] | None:
        """Train, from the last checkpoint if there is one; write `policy.onnx`; return scores.

        Args:
            out: The training's folder.
            report: Called after each round, with the rounds done and a note on the last score.
            seconds: At the first checkpoint after so long, pause and return None.
        """
        recipe = self._recipe
        self.resume(out)
        progress = self.progress
        note = ""
        log = EventLog(out / "tensorboard", first_step=progress.episodes + 1)
        pause_at = time.perf_counter() + seconds
        started = time.perf_counter() - progress.seconds
        if not progress.curve:
            self._add_to_curve(self._evaluate())  # What the untrained network does.
        while progress.round < recipe.rounds:
            figures = self._fly_and_learn()
            log.add(figures, progress.episodes)
            progress.seconds = time.perf_counter() - started
            is_last = progress.round == recipe.rounds
            if progress.round % recipe.evaluate_every == 0 or is_last:
                scores = self._evaluate()
                self._keep_if_best(self._add_to_curve(scores))
                note = f"{self._engagement.success} {scores['escape_rate']:.1%}"
                log.add(scores, progress.episodes)
                save_checkpoint(out / CHECKPOINT, progress, self._learner)
                if time.perf_counter() > pause_at and not is_last:
                    report(progress.round, note)
                    return None
            report(progress.round, note)
        if recipe.rounds == 0:
            self._keep_if_best(progress.curve[0])
        difference = self._export_best(out / "policy.onnx")
        return {
            "environment_steps": progress.steps,
            "episodes": progress.episodes,
            "training_s": round(progress.seconds, 1),
            "device": self._device.type,
            "validation": progress.best,
            "onnx_difference": difference,
            "curve": progress.curve,
        }

    def _seed_round(self) -> int:
        """Seed the global generators for the next round, and return its first episode's seed.

        All is keyed by the round, so that a resumed training draws what an unbroken one would.
        """
        generator = np.random.default_rng((self._seed, self.progress.round))
        torch_seed = int(generator.integers(SEED_LIMIT))
        seed_all(torch_seed % 2**32)  # A user's reward may draw from Python's or NumPy's.
        torch.manual_seed(torch_seed)
        return int(generator.integers(EVALUATION_SEEDS.stop, SEED_LIMIT))

    def _fly_and_learn(self) -> dict[str, float]:
        """Do one round, and return its figures."""
        progress = self.progress
        learner = self._learner
        curriculum = self._curriculum
        seed = self._seed_round()
        if progress.round == curriculum.pretraining_rounds:
            learner.forget()
        scenarios, reward = curriculum.next_round(progress)
        batch = ScenarioBatch(self._view, scenarios, self._recipe.episodes_per_round, reward)
        flown = fly_episodes(batch, seed, self._view, learner.explore, curriculum.observation_noise)
        progress.round += 1
        progress.episodes += len(flown.returns)
        progress.steps += flown.steps

        figures = learner.learn(flown, progress.round / self._recipe.rounds)
        if curriculum.stage_is_over(progress, figures):
            progress.stage += 1
            progress.stage_began = progress.round
        return figures | {"training_return": float(flown.returns.mean())}

    def _evaluate(self) -> dict[str, float]:
        """Fly the deterministic policy on validation seeds, and score it."""
        curriculum = self._curriculum
        network = self._learner.actor.network
        runs = self._recipe.evaluation_runs
        scenarios = curriculum.evaluation_scenarios
        batch = ScenarioBatch(self._view, scenarios, runs, curriculum.evaluation_reward)
        flown = fly_episodes(
            batch, VALIDATION_SEEDS.start, self._view, lambda features, _: network(features)
        )
        return {
            "return": round(float(flown.returns.mean()), 5),
            "escape_rate": round(float(flown.succeeded.mean()), 5),
        }

    def _add_to_curve(self, scores: Mapping[str, float]) -> dict[str, float]:
        """Add an evaluation to the curve, and return its row."""
        progress = self.progress
        row = {"episodes": progress.episodes, "steps": progress.steps, "stage": progress.stage}
        progress.curve.append({**row, **scores})
        return progress.curve[-1]

    def _keep_if_best(self, row: dict[str, float]) -> None:
        """Keep the actor that gave a row of the curve, unless an earlier one did better."""
        progress = self.progress
        if not progress.best or self._rank(row) >= self._rank(progress.best):
            progress.best = row
            progress.best_actor = copy.deepcopy(self._learner.actor.state_dict())

    def _rank(self, scores: Mapping[str, float]) -> tuple[float, ...]:
        if self._view.ranks_by_return:
            return (scores["return"],)
        return scores["escape_rate"], scores["return"]

    def _export_best(self, path: Path) -> float:
        """Write the best actor as ONNX, and return the file's largest difference from torch."""
        actor = copy.deepcopy(self._learner.actor).cpu()
        actor.load_state_dict(self.progress.best_actor)
        simulation = actor.view.simulation(self._curriculum.scenarios[0], EXPORT_CHECK_RUNS)
        period = self._curriculum.decision_period
        return export_policy(actor, self._engagement, simulation, path, period)


def _check_validation_fits(recipe: Recipe) -> None:
    """Refuse an evaluation that would run past the validation seeds, into the reserved ones."""
    count = len(recipe.scenarios)
    if count * recipe.evaluation_runs > len(VALIDATION_SEEDS):
        raise InputError(
            f'"evaluation_runs" is {recipe.evaluation_runs}, but {count} scenarios share '
            f"{len(VALIDATION_SEEDS)} validation seeds. "
            f"It can be {len(VALIDATION_SEEDS) // count} at the most."
        )


def _find_device(recipe: Recipe) -> torch.device:
    """Return where to learn."""
    if recipe.device == "cuda" and not torch.cuda.is_available():
        raise InputError('The recipe has device = "cuda", but torch finds no GPU here.')
    if recipe.device != "auto":
        return torch.device(recipe.device)
    if _gains_from_a_gpu(recipe) and torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("cpu")


def _gains_from_a_gpu(recipe: Recipe) -> bool:
    """Return whether its time goes on wide layers' gradients, and not on the CPU's simulation."""
    if not isinstance(recipe, OffPolicyRecipe):
        return False
    return any(before * after >= WIDE_LAYER for before, after in pairwise(recipe.hidden))
