"""Our Adam and our wide layers, against torch's own."""

import copy

import pytest
import torch

from evadebench_decision.learning.adam import Adam
from evadebench_decision.learning.networks import Linear
from evadebench_decision.learning.training import _find_device
from evadebench_decision.recipes import load_recipe


@pytest.mark.parametrize("fused", [True, False])
def test_adam_takes_torchs_steps_and_goes_on_from_its_state(fused):
    torch.manual_seed(0)
    theirs = torch.nn.Linear(5, 3)
    optimiser = torch.optim.Adam(theirs.parameters(), 0.01, fused=fused)
    inputs = torch.randn(8, 5)

    def step_theirs():
        optimiser.zero_grad()
        theirs(inputs).square().sum().backward()
        optimiser.step()

    step_theirs()
    ours = copy.deepcopy(theirs)
    adam = Adam(ours.parameters(), fused=fused)
    adam.restore(optimiser.state_dict())
    for _ in range(5):
        step_theirs()
        adam.descend(torch.autograd.grad(ours(inputs).square().sum(), adam.weights), 0.01)
    assert torch.equal(ours.weight, theirs.weight)
    assert torch.equal(ours.bias, theirs.bias)


def test_a_wide_layer_has_the_values_and_gradients_of_a_plain_one():
    torch.manual_seed(0)
    layer = Linear(256, 512)
    inputs = torch.randn(30, 256, requires_grad=True)
    given = (inputs, layer.weight, layer.bias)
    outputs = layer(inputs)
    plain = inputs @ layer.weight.T + layer.bias
    torch.testing.assert_close(outputs, plain)
    gradients = torch.autograd.grad(outputs.sin().sum(), given)
    expected = torch.autograd.grad(plain.sin().sum(), given)
    torch.testing.assert_close(gradients, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "settings", "has_gpu", "device"),
    [
        ("orbit-paper", {}, True, "cuda"),
        ("orbit-paper", {}, False, "cpu"),
        ("orbit-paper", {"device": "cpu"}, True, "cpu"),
        ("bait-improved", {}, True, "cpu"),
        ("bait-improved", {"device": "cuda"}, True, "cuda"),
        ("flares-learned", {"hidden": [256, 512]}, True, "cpu"),
    ],
)
def test_a_gpu_is_taken_if_asked_for_or_if_it_is_faster(
    monkeypatch, name, settings, has_gpu, device
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    assert _find_device(load_recipe(name, settings)).type == device
