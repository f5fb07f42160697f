"""Train a policy by a recipe: fly a round, learn, and now and then evaluate and save."""

import copy
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from evadebench_configs.errors import InputError, suggest
from evadebench_configs.fields import EVALUATION_SEEDS, VALIDATION_SEEDS
from evadebench_configs.outputs import replacing
from evadebench_configs.recipe import EvolutionRecipe, OffPolicyRecipe, OnPolicyRecipe
from evadebench_configs.scenario import Scenario, load_scenario
from evadebench_decision.learning.episodes import ScenarioTask, fly_episodes
from evadebench_decision.learning.evolution import Evolution
from evadebench_decision.learning.export import export_policy
from evadebench_decision.learning.off_policy import OffPolicy
from evadebench_decision.learning.on_policy import OnPolicy
from evadebench_decision.learning.views import VIEWS

Recipe = OffPolicyRecipe | OnPolicyRecipe | EvolutionRecipe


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


def scenarios_of(recipe: Recipe, changes: Mapping[str, Any] | None = None) -> list[Scenario]:
    """Return a recipe's scenarios. The fitted seeker stands in for the image loop."""
    scenarios = []
    for table in recipe.scenarios:
        if not isinstance(table.get("extends"), str):
            raise InputError('Each of a recipe\'s [[scenarios]] needs "extends", in quotes.')
        own = {key: value for key, value in table.items() if key != "extends"}
        scenario = load_scenario(load_scenario(table["extends"], own), changes)
        if scenario.events:
            raise InputError(f"{table['extends']}: events fire on the bench only, not in training.")
        fitted = {"seeker": "fitted"} if scenario.uses_images else {}
        scenarios.append(load_scenario(scenario, fitted))
    if len({scenario.engagement for scenario in scenarios}) > 1:
        raise InputError("A recipe's scenarios must all be of one engagement.")
    return scenarios


def _device(wanted: str) -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError('The recipe has device = "cuda", but torch finds no GPU here.')
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


class Training:
    """One policy's training, in a folder of its own."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._recipe, self._seed, self._device = recipe, seed, _device(recipe.device)
        self._scenarios = scenarios_of(recipe)
        self._build, make_view = VIEWS[self._scenarios[0].engagement, recipe.view]
        self._game = self._build(self._scenarios[0], 1)
        self._stages, self._pretraining, self._noise = [self._scenarios], 0, 0.0
        torch.manual_seed(seed)
        self._learner: OffPolicy | OnPolicy | Evolution
        if isinstance(recipe, OffPolicyRecipe):
            self._learner = OffPolicy(make_view(), recipe, self._device)
            self._stages[:0] = [scenarios_of(recipe, changes) for changes in recipe.curriculum]
            self._pretraining, self._noise = recipe.pretraining_rounds, recipe.observation_noise
        elif isinstance(recipe, EvolutionRecipe):
            self._learner = Evolution(make_view(), recipe, self._device)
        else:
            self._learner = OnPolicy(make_view(), recipe, self._device)
        for reward in (recipe.reward, *["escape"] * bool(self._pretraining)):
            if reward not in self._game.reward_names:
                hint = suggest(reward, self._game.reward_names)
                raise InputError(f'"{self._game.name}" has no reward "{reward}". {hint}')
        self.progress = Progress()

    def run(self, out: Path, report: Callable[[int, str], None]) -> dict[str, Any]:
        """Train, from the last checkpoint if there is one; write `policy.onnx`; return scores."""
        recipe, checkpoint = self._recipe, out / "checkpoint.pt"
        if checkpoint.exists():
            saved = torch.load(checkpoint, self._device, weights_only=True)
            self.progress = Progress(**saved["progress"])
            self._learner.restore(saved["learner"])
        progress, note = self.progress, ""
        with SummaryWriter(out / "tensorboard", purge_step=progress.episodes + 1) as board:
            started = time.perf_counter() - progress.seconds
            while progress.round < recipe.rounds:
                figures = self._fly_and_learn()
                progress.seconds = time.perf_counter() - started
                if progress.round % recipe.evaluate_every == 0 or progress.round == recipe.rounds:
                    figures |= self._evaluate()
                    note = f"escape {figures['escape_rate']:.1%}"
                    with replacing(checkpoint) as draft:
                        state = {"progress": asdict(progress), "learner": self._learner.state()}
                        torch.save(state, draft)
                for name, value in figures.items():
                    board.add_scalar(name, value, progress.episodes)
                report(progress.round, note)
        actor = copy.deepcopy(self._learner.actor).cpu()
        actor.load_state_dict(progress.best_actor)
        difference = export_policy(actor, self._build(self._scenarios[0], 16), out / "policy.onnx")
        return {
            "environment_steps": progress.steps,
            "episodes": progress.episodes,
            "training_s": round(progress.seconds, 1),
            "device": self._device.type,
            "validation": progress.best,
            "onnx_difference": difference,
            "curve": progress.curve,
        }

    def _fly_and_learn(self) -> dict[str, float]:
        recipe, progress, learner = self._recipe, self.progress, self._learner
        # Keyed by the round, so that a resumed training draws what an unbroken one would.
        random = np.random.default_rng((self._seed, progress.round))
        torch.manual_seed(int(random.integers(2**62)))
        if isinstance(learner, OffPolicy) and progress.round == self._pretraining:
            learner.forget()
        reward = "escape" if progress.round < self._pretraining else recipe.reward
        task = ScenarioTask(
            self._build, self._stages[progress.stage], recipe.episodes_per_round, reward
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
        task = ScenarioTask(self._build, self._scenarios, recipe.evaluation_runs, recipe.reward)
        flown = fly_episodes(
            task, VALIDATION_SEEDS.start, actor.view, lambda seen, _: actor.network(seen)
        )
        scores = {
            "return": round(float(flown.returns.mean()), 5),
            "escape_rate": round(float(flown.succeeded.mean()), 5),
        }
        row = {"episodes": progress.episodes, "stage": progress.stage, **scores}
        progress.curve.append(row)
        # The papers' rewards can rise while escapes fall, so theirs only break ties.
        merits = ("return",) if recipe.view == "ours" else ("escape_rate", "return")
        if not progress.best or [row[m] for m in merits] >= [progress.best[m] for m in merits]:
            progress.best, progress.best_actor = row, copy.deepcopy(actor.state_dict())
        return scores
