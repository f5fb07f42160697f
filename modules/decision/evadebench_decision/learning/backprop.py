"""A perceptron's two passes, written out, over one flat vector of weights.

An off-policy learner takes hundreds of thousands of small steps. Autograd, module calls and an
optimiser's loop over tensors cost more than their arithmetic. The tests hold this to autograd.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Tape = list[tuple[Any, ...]]  # what each layer keeps for the backward pass
_aten = torch.ops.aten


def _product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """NumPy's BLAS is as quick as torch's on Intel processors, and over twice as quick on AMD's."""
    if left.is_cuda:
        return torch.mm(left, right, out=out)
    return torch.from_numpy(
        np.matmul(left.numpy(), right.numpy(), out=None if out is None else out.numpy())
    )


def flatten(networks: Sequence[nn.Module]) -> Tensor:
    """Move some networks' weights, and their gradients, into one vector each; return the first."""
    parameters = [one.requires_grad_(False) for network in networks for one in network.parameters()]
    flat = nn.utils.parameters_to_vector(parameters)
    flat.grad, sizes = torch.zeros_like(flat), [one.numel() for one in parameters]
    for one, weights, gradient in zip(
        parameters, flat.split(sizes), flat.grad.split(sizes), strict=True
    ):
        one.data, one.grad = weights.view_as(one), gradient.view_as(one)
    return flat


class Passes:
    """Runs a flattened `networks.perceptron`, which may end in a Tanh, forward and backward."""

    def __init__(self, network: nn.Sequential) -> None:
        self._layers: list[Any] = [
            (type(layer), *(one.data for one in layer.parameters())) for layer in network
        ]
        self._gradients: list[Any] = [[one.grad for one in layer.parameters()] for layer in network]
        self._transposes = [own[0].T if kind is nn.Linear else None for kind, *own in self._layers]

    def forward(self, signal: Tensor) -> tuple[Tensor, Tape]:
        """Return the outputs of a batch, and a tape for `backward`."""
        tape: Tape = []
        for (kind, *own), transpose in zip(self._layers, self._transposes, strict=True):
            if transpose is not None:
                tape.append((signal,))
                signal = _product(signal, transpose).add_(own[1])
            elif kind is nn.LayerNorm:
                normed, *moments = torch.native_layer_norm(
                    signal, own[0].shape, own[0], own[1], 1e-5
                )
                tape.append((signal, own[0].shape, *moments))
                signal = normed
            else:
                signal = signal.relu_() if kind is nn.ReLU else signal.tanh_()
                tape.append((signal,))
        return signal, tape

    def backward(self, slope: Tensor, tape: Tape, to_weights: bool) -> Tensor:
        """Take the loss's slope at the outputs back to the weights' gradients, or to the inputs."""
        for depth in reversed(range(len(tape))):
            (kind, *own), kept, gradients = self._layers[depth], tape[depth], self._gradients[depth]
            if kind is nn.Linear:
                if to_weights:
                    _product(slope.T, kept[0], gradients[0])
                    torch.sum(slope, 0, out=gradients[1])
                if depth or not to_weights:
                    slope = _product(slope, own[0]) if len(own[0]) > 1 else slope * own[0]
            elif kind is nn.LayerNorm:
                wanted = (True, to_weights, to_weights)
                slope, *found = _aten.native_layer_norm_backward(slope, *kept, *own, wanted)
                for gradient, value in zip(gradients * to_weights, found, strict=False):
                    gradient.copy_(value)
            elif kind is nn.ReLU:
                slope = _aten.threshold_backward.default(slope, kept[0], 0)
            else:
                slope = _aten.tanh_backward.default(slope, kept[0])
        return slope
