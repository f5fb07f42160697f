"""Go on with many runs although a module is lost in one of them."""

from collections.abc import Callable

from evadebench.links.link import ModuleLost
from evadebench.links.network import NetworkLink
from evadebench.links.port import Notify
from evadebench_configs.support.errors import BenchError


class PolicyStopped(BenchError):
    """The user's policy hung, or ended its module's process. Another module has been started."""


def outlasting_losses[ResultT](
    link: NetworkLink, fly: Callable[[], ResultT], has_own_policy: bool, notify: Notify
) -> ResultT:
    """Return what flying one run gives. A module that is lost gets a second try.

    Args:
        link: Has the modules.
        fly: Flies the run from its set-up on.
        has_own_policy: Whether the policy is the user's, and so may be why its module is lost.
        notify: Takes a line for the user about each loss.

    Raises:
        PolicyStopped: If only this run is lost.
        ModuleLost: If no other run could be flown either.
    """
    lost_before = set()
    while True:
        try:
            return fly()
        except ModuleLost as loss:
            is_hopeless = loss.hung or loss.role in lost_before
            is_policy = has_own_policy and loss.role == "decision"
            if loss.is_final or (is_hopeless and not is_policy):
                raise
            link.replace(loss.role)
            if is_hopeless:
                raise PolicyStopped(str(loss)) from None
            lost_before.add(loss.role)
            notify(f"{loss} That run will be flown again.")
