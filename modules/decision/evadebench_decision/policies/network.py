"""An ONNX file as a policy."""

import math
from typing import Any

import numpy as np

from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import (
    ModelFile,
    bind_arrays,
    open_session,
    seed_next_session,
)
from evadebench_configs.support.onnx_files import loops, samples
from evadebench_decision.engagement import Engagement
from evadebench_decision.simulation import Doubles, Flags, Floats

LONGEST_PERIOD = 3600.0  # [s]
MOST_MEMORY = 10_000_000  # numbers in one input
# In a file's metadata, this says that each row's action is the same to the bit in any batch.
EXACT_BATCHES = ("batches", "exact")
_FLOATS = "tensor(float)"


def _period_in(card: dict[str, str], name: str) -> float | None:
    """Return the period [s] in the metadata of the file with this `name`, if it has one."""
    if "decision_period" not in card:
        return None
    try:
        period = float(card["decision_period"])
    except ValueError:
        period = math.nan
    if not 0 < period <= LONGEST_PERIOD:
        raise InputError(
            f'{name}: its "decision_period" is {card["decision_period"]!r:.40}, but must be a '
            f"number of seconds, above 0 and at most {LONGEST_PERIOD:g}."
        )
    return period


def _shape_of(tensor: Any) -> tuple[int, ...]:
    """Return the shape of a model's input or output, in which a free size is 1."""
    return tuple(size if isinstance(size, int) else 1 for size in tensor.shape)


class Network:
    """An ONNX policy: a first input of observations, and a first output of actions.

    Each later input is a part of its memory. That is zero when a run begins, and is then fed from
    the output in the same place.
    """

    def __init__(self, file: ModelFile, engagement: Engagement) -> None:
        """Open a file, and raise InputError unless it is a policy for the engagement."""
        self._file = file
        self._samples = samples(file.data)
        self._session = open_session(file)
        card = self._session.get_modelmeta().custom_metadata_map
        self.adapter: str = card.get("adapter", "")  # what must turn the observation into its input
        self._check_card(card, engagement)
        self.decision_period = _period_in(card, file.name)  # [s] at which it was trained
        self._check_shapes(engagement)
        observation = self._session.get_inputs()[0]
        self._input = observation.name
        self._shape = (1, -1) if len(observation.shape) == 2 else (-1,)
        self._output = self._session.get_outputs()[0].name
        self._binding: Any = None
        self._blank_memory = self._find_memory()
        self._memory = self._blank_memory
        self._takes_batches = EXACT_BATCHES in card.items()
        # Whether runs may take turns with it: it keeps nothing of one, and it cannot hang.
        self.can_be_shared = not (self._memory or self._samples or loops(file.data))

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
        if not inputs or len(inputs[0].shape) not in (1, 2) or inputs[0].type != _FLOATS:
            raise InputError(f"{name}: a policy's first input is float32, of shape (1, {size}).")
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

    def _find_memory(self) -> dict[str, Floats]:
        """Return the zeros with which each input of memory begins, by its name."""
        _, *inputs = self._session.get_inputs()
        outputs = self._session.get_outputs()[1 : len(inputs) + 1]
        self._outputs = [self._output, *(output.name for output in outputs)]
        memory = {}
        for place, given in enumerate(inputs):
            shape = _shape_of(given)
            is_fed = place < len(outputs) and given.type == outputs[place].type == _FLOATS
            if is_fed and all(isinstance(size, int) for size in outputs[place].shape):
                is_fed = _shape_of(outputs[place]) in (shape, ())  # An unknown shape is empty.
            if not is_fed or math.prod(shape) > MOST_MEMORY:
                raise InputError(
                    f'{self._file.name}: its input "{given.name}" would be memory, so it and '
                    f"output number {place + 2} must be float32, of one shape, and of at most "
                    f"{MOST_MEMORY} numbers."
                )
            memory[given.name] = np.zeros(shape, np.float32)
        return memory

    def begin_run(self, generator: np.random.Generator) -> None:
        """Clear any memory, and seed any sampling in the model from a run's `generator`."""
        self._memory = self._blank_memory
        if self._samples:  # Only a new session takes a seed.
            seed_next_session(int(generator.integers(1, 2**31)))
            self._session = open_session(self._file)
            self._binding = None

    def __call__(self, observation: Floats) -> Any:
        """Return the action for one observation."""
        if self._memory:
            return self._call_with_memory(observation)
        if self._binding is None:
            return self._first_call(observation)
        self._observation[:] = observation
        self._session.run_with_iobinding(self._binding)
        return self._action.copy()

    def of_batch(self, observations: Floats, flying: Flags) -> Doubles:
        """Be a `BatchPolicy`: return actions for the `observations` of the runs that are `flying`.

        Any other file is asked row by row, since its last digits may depend on a batch's size.
        """
        if len(observations) == 1:
            return np.array([self(observations[0])], np.float64)
        rows = observations[flying]
        if self._takes_batches:
            (given,) = self._session.run([self._output], {self._input: rows})
        else:
            given = np.array([self(row) for row in rows])
        actions = np.zeros((len(observations), given.shape[1]))
        actions[flying] = given
        return actions

    def _call_with_memory(self, observation: Floats) -> Any:
        inputs = {self._input: observation.reshape(self._shape), **self._memory}
        action, *remembered = self._session.run(self._outputs, inputs)
        self._memory = dict(zip(self._memory, remembered, strict=True))
        return action.reshape(-1)

    def _first_call(self, observation: Floats) -> Any:
        """Run the model, and keep its two arrays. Reusing them saves a sixth of each later call."""
        given = observation.reshape(self._shape).copy()
        (action,) = self._session.run([self._output], {self._input: given})
        self._binding = bind_arrays(self._session, self._input, given, self._output, action)
        self._observation = given.reshape(-1)
        self._action = action.reshape(-1)
        return self._action.copy()
