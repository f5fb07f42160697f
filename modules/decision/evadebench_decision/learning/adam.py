"""Adam, by torch's own function for it.

`torch.optim.Adam` calls the same function. But it first imports torch's compiler, which takes
seconds, and its bookkeeping is a tenth of a small network's update.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Keeps the running means of some weights' gradients, and of their squares.

    Args:
        weights: What it changes.
        epsilon: Keeps the divisor of a step above 0.
        fused: Whether to use torch's quickest kernel, which rounds a little differently.
    """

    def __init__(
        self, weights: Iterable[Tensor], epsilon: float = 1e-8, fused: bool = True
    ) -> None:
        self.weights = list(weights)
        self._epsilon = epsilon
        self._fused = fused
        self._state = {  # By torch's names, each has a tensor for each of the weights.
            "step": [weight.new_zeros(()) for weight in self.weights],
            "exp_avg": [torch.zeros_like(weight) for weight in self.weights],
            "exp_avg_sq": [torch.zeros_like(weight) for weight in self.weights],
        }

    @torch.no_grad()
    def descend(self, gradients: Sequence[Tensor], rate: float) -> None:
        """Step against the `gradients`, one for each of the weights, at a learning `rate`."""
        adam(
            self.weights,
            [gradient.contiguous() for gradient in gradients],  # The fused kernel assumes it.
            exp_avgs=self._state["exp_avg"],
            exp_avg_sqs=self._state["exp_avg_sq"],
            max_exp_avg_sqs=[],
            state_steps=self._state["step"],
            foreach=False,
            fused=self._fused,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=0,
            eps=self._epsilon,
            maximize=False,
        )

    def state(self) -> dict[str, Any]:
        """Return what a checkpoint holds, laid out as by `torch.optim.Adam`."""
        by_weight = {}
        for index in range(len(self.weights)):
            by_weight[index] = {name: tensors[index] for name, tensors in self._state.items()}
        return {"state": by_weight}

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Go on from a state that was `saved` by this class, or by `torch.optim.Adam`."""
        for name, tensors in self._state.items():
            for index, tensor in enumerate(tensors):
                if index in saved["state"]:
                    tensor.copy_(saved["state"][index][name])
                else:  # torch's is empty until the first step.
                    tensor.zero_()
