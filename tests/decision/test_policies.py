import hashlib
import json

import numpy as np
import pytest
import torch

import evadebench
from evadebench import BenchError, InputError
from evadebench_configs.loader import Document
from evadebench_decision.recipes import load_recipe, validate_recipe
from support import MODELS

FITTED = {"settings": {"seeker": "fitted"}, "in_process": True}


def written(folder, text):
    (folder / "mine.py").write_text(text)
    return f"{folder / 'mine.py'}:policy"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("1 / 0", r"raised ZeroDivisionError: division by zero \(mine.py, line 2\)"),
        ("exit(0)", "raised SystemExit"),
        ("[0, 0, 0]", r"gave \[0, 0, 0\], not 4 finite numbers"),
        ("[0, 0, 0, float('nan')]", "gave .*nan"),
        ("None", "gave None"),
        ("'fire'", "gave 'fire'"),
    ],
)
def test_a_policys_fault_names_it_and_the_tick(tmp_path, body, fault):
    policy = written(
        tmp_path, f"def policy(seen):\n    return [0, 0, 0, -1] if seen[0] > 9900 else {body}"
    )
    with pytest.raises(BenchError, match=f'policy "mine.py:policy", at tick 6, {fault}'):
        evadebench.run(
            "head-on", policy=policy, settings={"seeker": "ideal", "dispersion": 0}, in_process=True
        )


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("def policy(:", "cannot be loaded: SyntaxError"),
        ("import nowhere", "No module named"),
        ("def polcy(o): ...", 'Did you mean "polcy"'),
    ],
)
def test_a_file_that_gives_no_policy_is_bad_input(tmp_path, text, fault):
    with pytest.raises(InputError, match=fault):
        evadebench.run("head-on", policy=written(tmp_path, text), **FITTED)


def test_a_policy_that_draws_is_repeatable_whichever_generator_it_uses():
    class Own:
        def __init__(self, random):
            self.random = random

        def __call__(self, seen):
            return self.random.uniform(-1, 1, 4)

    for policy in (Own, lambda seen: np.random.uniform(-1, 1, 4)):  # noqa: NPY002
        first, again = (evadebench.run("head-on", policy=policy, **FITTED).digest for _ in range(2))
        assert first == again


def test_a_policy_for_something_else_is_refused_by_name(tmp_path):
    with pytest.raises(
        InputError, match=r'orbit-paper\.onnx: is a policy for "orbit", not "flares"'
    ):
        evadebench.run("head-on", policy=MODELS / "orbit-paper.onnx", **FITTED)
    with pytest.warns((DeprecationWarning, FutureWarning)):
        torch.onnx.export(
            torch.nn.Linear(3, 4), (torch.zeros(1, 3),), tmp_path / "small.onnx", dynamo=False
        )
    with pytest.raises(
        InputError, match=r'small\.onnx: takes 3 numbers, but a policy for "flares" takes 8'
    ):
        evadebench.run("head-on", policy=tmp_path / "small.onnx", **FITTED)
    with pytest.raises(InputError, match="sogl"):
        evadebench.run("head-on", policy="sogl", **FITTED)


@pytest.mark.parametrize("name", ["learned", "paper", "untrained"])
@pytest.mark.parametrize("game", ["flares", "orbit"])
def test_each_shipped_policy_has_its_card_and_the_recipe_that_ships(game, name):
    card = json.loads((MODELS / f"{game}-{name}.json").read_text())
    assert (
        card["sha256"] == hashlib.sha256((MODELS / f"{game}-{name}.onnx").read_bytes()).hexdigest()
    )
    assert (card["environment_steps"] == 0) == (name == "untrained")
    trained_by = validate_recipe(Document("card", card["settings"]))
    assert trained_by.model_dump() == load_recipe(card["recipe"]).model_dump()
