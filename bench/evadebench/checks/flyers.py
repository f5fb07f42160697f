"""The two ways in which `evadebench test` flies: in one child process, or through the port."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from evadebench.core.flight import Flight
from evadebench.core.result import RunResult
from evadebench.links import launcher
from evadebench.links.link import ModuleLost
from evadebench.links.local import LocalLink, Models
from evadebench.links.placement import Placement
from evadebench.links.recovery import outlasting_losses
from evadebench.progress import tell
from evadebench.supervision import child
from evadebench.supervision.parent import Stopped, Supervisor
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError
from evadebench_configs.support.models import ModelFile
from evadebench_decision.module import DecisionModule
from evadebench_decision.policies.sources import PolicySource
from evadebench_decision.scenarios import load_scenario

Flyer = Callable[[str, Scenario], RunResult]  # from what to call a scenario, and that scenario

_link: LocalLink | None = None  # of the child process


def _adopt(policy: PolicySource | None, detector: ModelFile | None) -> None:
    global _link
    _link = LocalLink(policy, detector)
    _link.modules["decision"] = DecisionModule(policy, child.pulse)


def _fly_in_child(name: str, scenario: Scenario) -> RunResult:
    assert _link
    child.pulse.begin(0, scenario.answer_limit)
    return Flight(_link, name, scenario).fly()


@contextmanager
def supervised(models: Models) -> Iterator[Flyer]:
    """Fly the user's `models` in a child process, and blame the policy if that hangs or dies."""
    policy = models.find_policy()
    supervisor = Supervisor(partial(_adopt, policy, models.read_detector()))

    def fly(name: str, scenario: Scenario) -> RunResult:
        try:
            return supervisor.call(partial(_fly_in_child, name, scenario))
        except Stopped as stop:
            flown = policy.name if policy else scenario.policy
            raise BenchError(f'The policy "{flown}", on seed {scenario.seed}, {stop}.') from None

    with closing(supervisor):
        yield fly


@contextmanager
def on_hardware(
    roles: Sequence[str], models: Models, placement: Placement, pace: float | None
) -> Iterator[Flyer]:
    """Fly through modules that are processes of their own. Once one is lost for good, nothing is.

    Args:
        roles: Those of the modules.
        models: The user's own.
        placement: Where the modules are.
        pace: Simulated seconds for each second of wall time; None is as fast as it can.
    """
    shipped, models = models.split_shipped()
    models.read_detector()  # This names a missing file.
    final_losses: list[ModuleLost] = []
    with launcher.connect(roles, replace(placement, models=models), tell) as (link, _):

        def fly_once(name: str, scenario: Scenario) -> RunResult:
            flight = Flight(link, name, scenario)
            result = flight.fly(pace=pace)
            if shipped and (override := flight.override_note(shipped)):
                result.notes.append(override)
            return result

        def fly(name: str, scenario: Scenario) -> RunResult:
            if final_losses:
                raise BenchError(f"Not flown. {final_losses[0]}")
            if shipped:
                scenario = load_scenario(scenario, {"policy": shipped})
            once = partial(fly_once, name, scenario)
            try:
                return outlasting_losses(link, once, bool(models.policy), tell)
            except ModuleLost as loss:
                final_losses.append(loss)
                raise

        yield fly
