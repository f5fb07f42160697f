"""A policy that ships, or that `train` writes, gives a finite action whatever it observes."""

from pathlib import Path

import numpy as np
import pytest
import torch

import evadebench_decision
from evadebench.training.running import train
from evadebench_configs.support.models import ModelFile, open_session
from evadebench_decision.learning.export import Exported
from evadebench_decision.learning.networks import Actor
from evadebench_decision.learning.views import View
from evadebench_decision.policies.loading import load_policy
from evadebench_decision.policies.sources import PolicySource
from evadebench_decision.recipes import load_recipe
from evadebench_decision.registry import find_engagement
from evadebench_decision.scenarios import load_scenario

MODELS = Path(evadebench_decision.__file__).parent / "models"


def observations(size):
    """Return seeded rows of ordinary, of any and of the largest magnitudes, with many zeros."""
    random = np.random.default_rng(0)
    spans = ((-3, 4), (-45, 38.5), (37, 38.5))
    exponents = np.vstack([random.uniform(*span, (500, size)) for span in spans])
    drawn = random.choice((-1, 0, 1, 1), exponents.shape) * 10**exponents
    return np.vstack((np.zeros(size), np.full(size, 3e38), drawn)).astype(np.float32)


def actions_of(path):
    session = open_session(ModelFile.read(path))
    rows = observations(session.get_inputs()[0].shape[1])
    return np.vstack([session.run(None, {"observation": row[None]})[0] for row in rows])


class Echo(View):
    def decode(self, observations, outputs):
        return observations


def test_a_whole_action_is_replaced_if_any_of_it_is_not_finite():
    actor = Actor(Echo((1, 1), (0, 0)), load_recipe("bait-ddpg"))
    raw = [[-0.5, 1.0000001], [np.nan, 1], [1, -np.inf], [np.inf, -np.inf]]
    guarded = [[-0.5, 1.0000001], [0, 0], [0, 0], [0, 0]]
    assert torch.equal(Exported(actor, 2)(torch.tensor(raw)), torch.tensor(guarded))


@pytest.mark.parametrize("recipe", ["flares-learned", "bait-ddpg"])
def test_a_trained_policy_gives_finite_actions(tmp_path, recipe):
    small = {"rounds": 1, "episodes_per_round": 2, "evaluation_runs": 1, "hidden": [8]}
    train(recipe, tmp_path, settings=small | {"scenarios": [{"extends": "head-on"}]})
    assert np.isfinite(actions_of(tmp_path / "policy.onnx")).all()


@pytest.mark.parametrize("name", ["learned", "paper", "untrained"])
@pytest.mark.parametrize(("game", "scenario"), [("flares", "head-on"), ("orbit", "orbit")])
def test_a_shipped_policy_gives_finite_actions(game, scenario, name):
    assert np.isfinite(actions_of(MODELS / f"{game}-{name}.onnx")).all()
    resolved = load_scenario(scenario)
    engagement = find_engagement(game)
    decide = load_policy(PolicySource(name), engagement).build(resolved, None)
    rows = observations(len(engagement.observation_names))
    assert np.isfinite([decide(row) for row in rows]).all()  # through any filter too


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_rows_action_is_the_same_to_the_bit_in_a_batch_of_any_size(path):
    session = open_session(ModelFile.read(path))
    rows = observations(session.get_inputs()[0].shape[1])
    alone = actions_of(path)
    for size in (2, 7, 16, 33, len(rows)):
        batches = [rows[first : first + size] for first in range(0, len(rows), size)]
        together = np.vstack([session.run(None, {"observation": one})[0] for one in batches])
        assert together.tobytes() == alone.tobytes()
