"""Train a policy by a recipe: fly a round, learn, and now and then evaluate and save."""

import copy
import io
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from evadebench_configs.fields import EVALUATION_SEEDS, VALIDATION_SEEDS
from evadebench_configs.recipe import EvolutionRecipe, OffPolicyRecipe, OnPolicyRecipe
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.outputs import write_bytes
from evadebench_decision.learning.episodes import ScenarioBatch, fly_episodes
from evadebench_decision.learning.event_log import EventLog
from evadebench_decision.learning.evolution import Evolution
from evadebench_decision.learning.export import export_policy
from evadebench_decision.learning.off_policy import OffPolicy
from evadebench_decision.learning.on_policy import OnPolicy
from evadebench_decision.learning.views import find_view
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import load_scenario
from evadebench_decision.task import find_reward

Recipe = OffPolicyRecipe | OnPolicyRecipe | EvolutionRecipe

EXPORT_CHECK_RUNS = 16


@dataclass
class Progress:
    """How far training has come. With the learner's state, it is the checkpoint."""

    round: int = 0
    episodes: int = 0
    steps: int = 0
    seconds: float = 0.0
    stage: int = 0
    stage_began: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)  # one row for each evaluation
    best: dict[str, float] = field(default_factory=dict)
    best_actor: dict[str, torch.Tensor] = field(default_factory=dict)


def _for_learning(
    scenarios: Sequence[Scenario], changes: Mapping[str, Any] | None = None
) -> list[Scenario]:
    """Return scenarios with a stage's changes. The fitted seeker stands in for the image loop."""
    flown = []
    for number, scenario in enumerate(scenarios, start=1):
        changed = load_scenario(scenario, changes) if changes else scenario
        if changed.events:
            raise InputError(
                f"The recipe's scenario {number}: events fire on the bench only, not in training."
            )
        flown.append(changed.without_images())
    if len({scenario.engagement for scenario in flown}) > 1:
        raise InputError("A recipe's scenarios must all be of one engagement.")
    return flown


def _check_validation_fits(recipe: Recipe) -> None:
    """Refuse an evaluation that would run past the validation seeds, into the reserved ones."""
    count = len(recipe.scenarios)
    if count * recipe.evaluation_runs > len(VALIDATION_SEEDS):
        raise InputError(
            f'"evaluation_runs" is {recipe.evaluation_runs}, but {count} scenarios share '
            f"{len(VALIDATION_SEEDS)} validation seeds. "
            f"It can be {len(VALIDATION_SEEDS) // count} at the most."
        )


def _device(wanted: str) -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError('The recipe has device = "cuda", but torch finds no GPU here.')
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


class Training:
    """One policy's training, in a folder of its own.

    Args:
        recipe: How to learn.
        scenarios: The recipe's scenarios, resolved.
        seed: Keys the first weights and every later draw.
    """

    def __init__(self, recipe: Recipe, scenarios: Sequence[Scenario], seed: int) -> None:
        _check_validation_fits(recipe)
        self._recipe = recipe
        self._seed = seed
        self._device = _device(recipe.device)
        self._scenarios = _for_learning(scenarios)
        self._engagement = engagement_of(self._scenarios[0])
        self._reward = find_reward(self._engagement, recipe.reward)
        view = find_view(self._engagement, recipe.view)
        self._stages = [self._scenarios]
        self._pretraining = 0
        self._noise = 0.0
        torch.manual_seed(seed)
        self._learner: OffPolicy | OnPolicy | Evolution
        if isinstance(recipe, OffPolicyRecipe):
            self._learner = OffPolicy(view, recipe, self._device)
            self._stages[:0] = [_for_learning(scenarios, changes) for changes in recipe.curriculum]
            self._pretraining = recipe.pretraining_rounds
            self._noise = recipe.observation_noise
        elif isinstance(recipe, EvolutionRecipe):
            self._learner = Evolution(view, recipe, self._device)
        else:
            self._learner = OnPolicy(view, recipe, self._device)
        if self._pretraining:
            self._pretraining_reward = find_reward(self._engagement, "escape")
        self.progress = Progress()

    def run(self, out: Path, report: Callable[[int, str], None]) -> dict[str, Any]:
        """Train, from the last checkpoint if there is one; write `policy.onnx`; return scores.

        Args:
            out: The training's folder.
            report: Called after each round, with the rounds done and a note on the last score.
        """
        recipe = self._recipe
        checkpoint = out / "checkpoint.pt"
        if checkpoint.exists():
            self._restore(checkpoint)
        progress = self.progress
        note = ""
        log = EventLog(out / "tensorboard", progress.episodes + 1)
        started = time.perf_counter() - progress.seconds
        while progress.round < recipe.rounds:
            log.add(self._fly_and_learn(), progress.episodes)
            progress.seconds = time.perf_counter() - started
            if progress.round % recipe.evaluate_every == 0 or progress.round == recipe.rounds:
                scores = self._evaluate()
                note = f"{self._engagement.success} {scores['escape_rate']:.1%}"
                log.add(scores, progress.episodes)
                self._save(checkpoint)
            report(progress.round, note)
        actor = copy.deepcopy(self._learner.actor).cpu()
        actor.load_state_dict(progress.best_actor)
        simulation = actor.view.simulation(self._scenarios[0], EXPORT_CHECK_RUNS)
        difference = export_policy(actor, self._engagement, simulation, out / "policy.onnx")
        return {
            "environment_steps": progress.steps,
            "episodes": progress.episodes,
            "training_s": round(progress.seconds, 1),
            "device": self._device.type,
            "validation": progress.best,
            "onnx_difference": difference,
            "curve": progress.curve,
        }

    def _save(self, checkpoint: Path) -> None:
        buffer = io.BytesIO()  # Writing to a full disk itself, torch would not say what failed.
        torch.save({"progress": asdict(self.progress), "learner": self._learner.state()}, buffer)
        write_bytes(checkpoint, buffer.getvalue())

    def _restore(self, checkpoint: Path) -> None:
        try:
            with zipfile.ZipFile(checkpoint) as archive:  # torch does not check the checksums.
                if archive.testzip():
                    raise ValueError("a checksum is wrong")
            saved = torch.load(checkpoint, self._device, weights_only=True)
            self.progress = Progress(**saved["progress"])
            self._learner.restore(saved["learner"])
        except (MemoryError, PermissionError, torch.OutOfMemoryError):
            raise  # The file may well be whole.
        except Exception:  # Unpickling can raise anything.
            raise InputError(
                f"{checkpoint}: is damaged, or another training's. Copy it again, or delete it to "
                "train again from the first round."
            ) from None

    def _fly_and_learn(self) -> dict[str, float]:
        recipe, progress, learner = self._recipe, self.progress, self._learner
        # Keyed by the round, so that a resumed training draws what an unbroken one would.
        random = np.random.default_rng((self._seed, progress.round))
        torch.manual_seed(int(random.integers(2**62)))
        if isinstance(learner, OffPolicy) and progress.round == self._pretraining:
            learner.forget()
        reward = self._pretraining_reward if progress.round < self._pretraining else self._reward
        task = ScenarioBatch(
            learner.actor.view, self._stages[progress.stage], recipe.episodes_per_round, reward
        )
        seed = int(random.integers(EVALUATION_SEEDS.stop, 2**62))
        flown = fly_episodes(task, seed, learner.actor.view, learner.explore, self._noise)
        progress.round += 1
        progress.episodes += len(flown.returns)
        progress.steps += flown.steps
        figures = learner.learn(flown, progress.round / recipe.rounds)
        if isinstance(recipe, OffPolicyRecipe) and progress.stage < len(recipe.curriculum):
            least, most = recipe.stage_rounds
            rounds, settled = progress.round - progress.stage_began, abs(figures["loss_change"])
            if rounds >= most or (rounds >= least and settled < recipe.stage_threshold):
                progress.stage, progress.stage_began = progress.stage + 1, progress.round
        return figures | {"training_return": float(flown.returns.mean())}

    def _evaluate(self) -> dict[str, float]:
        """Fly the deterministic policy on the recipe's own scenarios and reward; keep the best."""
        recipe, progress, actor = self._recipe, self.progress, self._learner.actor
        task = ScenarioBatch(actor.view, self._scenarios, recipe.evaluation_runs, self._reward)
        flown = fly_episodes(
            task, VALIDATION_SEEDS.start, actor.view, lambda seen, _: actor.network(seen)
        )
        scores = {
            "return": round(float(flown.returns.mean()), 5),
            "escape_rate": round(float(flown.succeeded.mean()), 5),
        }
        row = {"episodes": progress.episodes, "stage": progress.stage, **scores}
        progress.curve.append(row)
        merits = ("return",) if actor.view.ranks_by_return else ("escape_rate", "return")
        if not progress.best or [row[m] for m in merits] >= [progress.best[m] for m in merits]:
            progress.best, progress.best_actor = row, copy.deepcopy(actor.state_dict())
        return scores
