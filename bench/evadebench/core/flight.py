"""One run, from its set-up to its result. Every command that flies does it through `Flight`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from evadebench.core.loop import Detail, Loop, Operator
from evadebench.core.opponent import name_opponent
from evadebench.core.result import RunResult, Tally
from evadebench.core.tick import Watcher
from evadebench.links.link import Link
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, printable
from evadebench_proto.bench_pb2 import Setup, WorldState
from evadebench_proto.journal_pb2 import RunHeader
from evadebench_proto.module import this_version


class Flight:
    """A run whose modules are ready. It can be flown once.

    Attributes:
        scenario: What is flown.
        setup: What the modules were told.
        modules: What each said of itself, by its role.
    """

    def __init__(
        self,
        link: Link,
        name: str,
        scenario: Scenario,
        seed: int | None = None,
        scenario_json: str = "",
        **wishes: Any,
    ) -> None:
        """Set the modules up.

        Args:
            link: Reaches them.
            name: What results call the scenario.
            scenario: What to fly.
            seed: In place of the scenario's.
            scenario_json: The scenario as the modules are to get it, if that is at hand already.
            **wishes: The other fields of a `Setup`, such as `latencies_s` and `wants_return`.
        """
        self._link = link
        self._name = name
        self.scenario = scenario
        self.setup = Setup(
            scenario_json=scenario_json or scenario.model_dump_json(),
            seed=scenario.seed if seed is None else seed,
            **wishes,
        )
        self._members = link.prepare(scenario.roles, self.setup, scenario.answer_limit)
        self.modules = {role: member.ready for role, member in self._members.items()}
        if scenario.counts_time and not self.modules["decision"].counts_time:
            raise InputError(
                f"The decision module on {self._members['decision'].host} does not say that it "
                'obeys "decision_latency" and "observation_delay", which this scenario sets.'
            )

    @cached_property
    def header(self) -> RunHeader:
        """All that says how this run is flown, as recordings and consoles get it."""
        return RunHeader(
            name=self._name,
            setup=self.setup,
            modules=self._members,
            opponent=name_opponent(self.scenario, self.modules),
            version=this_version(),
        )

    @cached_property
    def tally(self) -> Tally:
        """The result so far, which is all that there is of a run that fails."""
        return Tally(self.header)

    def fly(
        self,
        watchers: Sequence[Watcher] = (),
        pace: float | None = None,
        operator: Operator | None = None,
        detail: Detail = Detail.EVERY_FRAME,
    ) -> RunResult:
        """Fly every tick, and return the result.

        Args:
            watchers: Each is shown each tick.
            pace: Simulated seconds for each second of wall time; None is as fast as it can.
            operator: May hold the run, add events to it, or stop it.
            detail: Whether with every frame.
        """
        everyone = [self.tally, *watchers]
        Loop(self._link, self.scenario, self.setup.seed, everyone, pace, operator, detail).fly()
        return self.tally.result()

    def fly_quickly(self, watchers: Sequence[Watcher] = ()) -> WorldState:
        """Reach the same last state far sooner. `watchers` see only the ticks that decide it."""
        seed = self.setup.seed
        return Loop(self._link, self.scenario, seed, watchers, detail=Detail.NEEDED_FRAMES).fly()

    def override_note(self, asked: str) -> str:
        """Say so if the decision module flies its own policy, and not the one that was `asked`."""
        flown = self.modules["decision"].model.name
        if flown == asked:
            return ""
        return (
            f"The decision module on {self._members['decision'].host} flies its own policy "
            f'"{printable(flown)}", in place of "{asked}".'
        )
