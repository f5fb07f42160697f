"""A policy that ships, or that `train` writes, gives a finite action whatever it observes."""

import numpy as np
import onnx
import pytest

from evadebench.studies.training import train
from evadebench_configs.models import ModelFile, open_session
from evadebench_decision.learning.export import guard_action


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
