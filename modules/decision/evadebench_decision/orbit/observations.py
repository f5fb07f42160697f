"""Where each number lies in an observation: the time, each player's x, and then their motions."""

from evadebench_configs.support.compiled import inlined
from evadebench_decision.orbit.engagement import OBSERVATIONS

_NAMES = [observation.name for observation in OBSERVATIONS]
TIME_INDEX = _NAMES.index("time")
_FIRST_X = _NAMES.index("target_x")
_FIRST_Y = _NAMES.index("target_y")


@inlined
def x_index(player: int) -> int:
    """Return the index of the x of a `player`: TARGET, DEFENDER or INTERCEPTOR."""
    return _FIRST_X + player


@inlined
def motion_index(player: int, order: int) -> int:
    """Return the index of one `order` of a `player`'s y: POSITION, VELOCITY or ACCELERATION."""
    return _FIRST_Y + 3 * order + player
