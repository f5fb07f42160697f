"""A user's own reward: loading it from a file, and keeping its faults from spoiling a training."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from evadebench_configs.support.errors import InputError
from evadebench_configs.support.generators import keeping_generators
from evadebench_configs.support.models import ModelFile
from evadebench_decision.policies.python_file import PolicyFile, describe_error
from evadebench_decision.simulation import FLYING, Doubles

if TYPE_CHECKING:
    from evadebench_decision.task import Reward, Transition

LARGEST_REWARD = float(np.finfo(np.float32).max)  # To a learner, any more is infinite.


class FileReward:
    """A function of a user's file, loaded as a policy's is. It pickles as the file's bytes.

    Args:
        file: The source code, and its full path.
        attribute: The function's name.

    Attributes:
        neighbours_sha256: A hash of the user's other files that it imports; empty if it has none.
    """

    def __init__(self, file: ModelFile, attribute: str) -> None:
        self._file = file
        self._attribute = attribute
        with keeping_generators():  # Loading seeds them.
            loaded = PolicyFile(file, attribute)
        self._function = loaded.take()
        self._surroundings = loaded.surroundings
        self.neighbours_sha256 = loaded.neighbours_sha256

    def __reduce__(self) -> tuple[Any, ...]:
        return FileReward, (self._file, self._attribute)

    def __call__(self, transition: Transition) -> Any:
        with self._surroundings:
            return self._function(transition)


@dataclass(frozen=True)
class OwnReward:
    """A user's reward, which can change no run, and must give finite numbers.

    Attributes:
        function: From a `Transition` to a number for each run, or one for all.
        name: What an error calls it.
        is_read_only: Whether it is kept from changing a run. An engagement's own is spared that.
    """

    function: Reward
    name: str
    is_read_only: bool = True

    def __call__(self, transition: Transition) -> Doubles:
        if self.is_read_only:
            transition = _read_only(transition)
        try:
            given = self.function(transition)
        except (Exception, SystemExit) as error:
            fault = _one_line(describe_error(error))
            raise InputError(f'The reward "{self.name}" raised {fault}') from error

        count = len(transition.ended)
        if _needs_no_mending(given, count):
            return np.asarray(given)
        try:
            rewards = np.broadcast_to(given, count).astype(np.float64, casting="same_kind")
        except TypeError, ValueError, RuntimeError:
            raise InputError(
                f'The reward "{self.name}" must give one number, or an array of shape ({count},) '
                f"with one for each run, but gave {_describe(given)}."
            ) from None

        is_paid = transition.previous_state["outcome"] == FLYING
        is_finite = np.abs(rewards) <= LARGEST_REWARD
        faulty = rewards[is_paid & ~is_finite]
        if len(faulty) > 0:
            raise InputError(
                f'The reward "{self.name}" gave {faulty[0]}, which is no finite 32-bit number.'
            )
        return rewards


def _needs_no_mending(given: object, count: int) -> bool:
    """Return whether a reward gave an array of `count` finite doubles. This is quick to find."""
    if type(given) is not np.ndarray or given.shape != (count,) or given.dtype != np.float64:
        return False
    return bool(np.count_nonzero(np.abs(given) <= LARGEST_REWARD) == count)


def _read_only(transition: Transition) -> Transition:
    """Return a transition through which the simulation's own arrays cannot be changed."""
    views = {}
    for name in transition.__slots__:
        view = getattr(transition, name).view()
        view.flags.writeable = False
        views[name] = view
    return replace(transition, **views)


def _describe(given: object) -> str:
    if isinstance(given, np.ndarray):
        return f"an array of {given.dtype} of shape {given.shape}"
    return _one_line(repr(given))[:100]


def _one_line(text: str) -> str:
    return " ".join(text.split())
