"""A policy that ships, or that `train` writes, gives a finite action whatever it observes."""

import hashlib
import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import evadebench_decision
from evadebench.training.running import train
from evadebench_configs.support.models import ModelFile, open_session
from evadebench_decision.learning.export import guard_action
from evadebench_decision.policies.loading import load_policy
from evadebench_decision.policies.sources import PolicySource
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


@pytest.mark.parametrize(
    ("raw", "guarded"),
    [
        ([-0.0, 1.0000001], [-0.0, 1.0000001]),
        ([np.nan, 1], [0, 0]),
        ([1, -np.inf], [0, 0]),
        ([np.inf, -np.inf], [0, 0]),
    ],
)
def test_the_guard_replaces_a_whole_action_or_leaves_every_bit(raw, guarded):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> policy (float[1, 2] observation) '
        "=> (float[1, 2] action) { action = Identity(observation) }"
    )
    guard_action(model, 2)
    session = open_session(ModelFile("policy", model.SerializeToString()))
    (action,) = session.run(None, {"observation": np.array([raw], np.float32)})
    assert action.tobytes() == np.array(guarded, np.float32).tobytes()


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


@pytest.mark.parametrize("name", ["flares-learned", "orbit-learned"])
def test_a_guard_changes_only_the_actions_that_are_not_finite(name, tmp_path):
    card = json.loads((MODELS / f"{name}.json").read_text())
    retired = MODELS / "retired" / f"{name}-{card['replaces']['sha256'][:12]}.onnx"
    assert hashlib.sha256(retired.read_bytes()).hexdigest() == card["replaces"]["sha256"]
    old = actions_of(retired)
    model = onnx.load(retired)
    guard_action(model, old.shape[1])
    onnx.save(model, tmp_path / "guarded.onnx")
    new = actions_of(tmp_path / "guarded.onnx")
    finite = np.isfinite(old).all(axis=1)
    assert 0 < finite.sum() < len(finite)
    assert new[finite].tobytes() == old[finite].tobytes()
    assert not new[~finite].any()
