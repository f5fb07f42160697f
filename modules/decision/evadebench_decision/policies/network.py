"""An ONNX file as a policy."""

from typing import Any

import numpy as np

from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile, open_session, seed_next_session
from evadebench_configs.support.onnx_files import samples
from evadebench_decision.engagement import Engagement
from evadebench_decision.simulation import Floats


class Network:
    """An ONNX policy: one float input of observations, and a first output of actions."""

    def __init__(self, file: ModelFile, engagement: Engagement) -> None:
        """Open a file, and raise InputError unless it is a policy for the engagement."""
        self._file = file
        self._samples = samples(file.data)
        self._session = open_session(file)
        card = self._session.get_modelmeta().custom_metadata_map
        self.adapter: str = card.get("adapter", "")  # what must turn the observation into its input
        self._check_card(card, engagement)
        self._check_shapes(engagement)
        observation = self._session.get_inputs()[0]
        self._input = observation.name
        self._shape = (1, -1) if len(observation.shape) == 2 else (-1,)
        self._outputs = [self._session.get_outputs()[0].name]

    def _check_card(self, card: dict[str, str], engagement: Engagement) -> None:
        name = self._file.name
        made_for = card.get("engagement", engagement.name)
        if made_for != engagement.name:
            raise InputError(f'{name}: is a policy for "{made_for}", not "{engagement.name}".')
        known_adapters = {"", *engagement.adapters}
        if card.get("format", "1") != "1" or self.adapter not in known_adapters:
            raise InputError(f"{name}: was made by a newer evadebench. Upgrade this one.")
        observations = ",".join(engagement.observation_names)
        if card.get("observations", observations) != observations:
            raise InputError(f"{name}: observes {card['observations']}, not {observations}.")

    def _check_shapes(self, engagement: Engagement) -> None:
        name = self._file.name
        inputs = self._session.get_inputs()
        size = len(engagement.observation_names)
        if (
            len(inputs) != 1
            or len(inputs[0].shape) not in (1, 2)
            or inputs[0].type != "tensor(float)"
        ):
            raise InputError(f"{name}: a policy has one float32 input, of shape (1, {size}).")
        if self.adapter:
            return
        for side, shape, wanted in (
            ("takes", inputs[0].shape, size),
            ("gives", self._session.get_outputs()[0].shape, len(engagement.actions)),
        ):
            if shape and isinstance(shape[-1], int) and shape[-1] != wanted:
                raise InputError(
                    f"{name}: {side} {shape[-1]} numbers, but a policy for "
                    f'"{engagement.name}" {side} {wanted}.'
                )

    def begin_run(self, generator: np.random.Generator) -> None:
        """Seed any sampling in the model from a run's `generator`. That takes a new session."""
        if self._samples:
            seed_next_session(int(generator.integers(1, 2**31)))
            self._session = open_session(self._file)

    def __call__(self, observation: Floats) -> Any:
        """Return the action for one observation."""
        feed = {self._input: observation.reshape(self._shape)}
        return self._session.run(self._outputs, feed)[0].ravel()
