"""What the Run and Operator menus do: pace a run, take control of it, and fire events in it."""

import json
from collections.abc import Mapping

from evadebench.console.menus.switching import Switching
from evadebench.console.repeating import orders_to_take_over
from evadebench.console.sources import LiveSource, Source
from evadebench.console.sources.own_bench import OwnBench
from evadebench.console.window import Window
from evadebench_decision.engagement import OperatorCommand
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.bench_pb2 import WorldState
from evadebench_proto.journal_pb2 import Order

FULL_PACE = 0.0  # as fast as it can
PACES = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, FULL_PACE)  # [simulated seconds in a second]
RECENT_EVENTS = 200  # that are searched, at each redraw, for who has control
_DID_NOT_REPEAT = (
    "Flown again, this run has not reached the same state, so wall time or another machine had a "
    "part in it. You have control of the new run."
)


class Steering:
    """Turns a person's wishes into orders for a bench or a replay."""

    def __init__(self, window: Window, switching: Switching) -> None:
        """Act on whatever run a `window` shows, and begin others through `switching`."""
        self._window = window
        self._switching = switching
        # The last word on control, which may not have fired: its run, its tick, and who has it.
        self._wish: tuple[object, int, bool] = (None, 0, False)
        self._branch: tuple[Source, WorldState] | None = None  # and the state that it must reach

    @property
    def _source(self) -> Source:
        assert self._window.source
        return self._window.source

    def _run(self) -> object:
        """Return what stands for the run on show. Another's bench may fly several in turn."""
        return self._source if isinstance(self._source, OwnBench) else self._source.trace

    def may_play(self) -> bool:
        """Return whether there is a run that can be paused and paced."""
        return bool(self._window.source and self._source.may_play)

    def may_step(self) -> bool:
        """Return whether there is a next tick to go to."""
        if not self.may_play():
            return False
        return self._source.is_flying or self._source.position < self._source.last_tick

    def may_stop(self) -> bool:
        """Return whether a bench that obeys this console is still at work."""
        return bool(self._window.source and self._source.may_control)

    def may_steer(self) -> bool:
        """Return whether the tick on show is the present of a run that obeys this console."""
        return self.may_stop() and self._source.is_flying and not self._source.is_looking_back

    def may_take_over(self) -> bool:
        """Return whether control can be had, of this run or of one that is the same until now."""
        source = self._window.source
        if not source or not source.tick or source.tick.world.HasField("ending"):
            return False
        is_only_watched = isinstance(source, LiveSource) and not source.may_play
        return not is_only_watched

    def toggle_pause(self) -> None:
        """Pause, or resume."""
        self._source.order(Order(pause=not self._source.paused))

    def step(self) -> None:
        """Go on by one tick, and pause."""
        self._source.order(Order(step=True))

    def stop(self) -> None:
        """Cut the run short."""
        self._source.order(Order(stop=True))

    def _pace_after(self, steps: int) -> float:
        pace = self._source.pace
        if pace != FULL_PACE:
            pace = min(PACES[:-1], key=lambda listed: abs(listed - self._source.pace))
        return PACES[min(max(PACES.index(pace) + steps, 0), len(PACES) - 1)]

    def may_change_pace(self, steps: int) -> bool:
        """Return whether so many `steps` along PACES lead to another pace."""
        return self.may_play() and self._pace_after(steps) != self._source.pace

    def change_pace(self, steps: int) -> None:
        """Move so many `steps` along PACES from the nearest one; a negative number slows down."""
        self._source.order(Order(pace=self._pace_after(steps)))

    def has_control(self) -> bool:
        """Return whether the last word on control of a run in flight took it from the policy."""
        if not self.may_steer() or not self._source.trace:
            return False
        trace = self._source.trace
        run, tick, wished = self._wish
        if run is not self._run():
            tick = -1
            wished = False
        for time, fired in reversed(trace.events[-RECENT_EVENTS:]):
            holder = json.loads(fired.event_json).get("to")
            if holder and round(time / trace.scenario.tick) > tick:
                return bool(holder == "script")
        return wished

    def toggle_control(self) -> None:
        """Take over from the policy, or hand back. In the past, that begins another run."""
        if not self.may_steer():
            self._take_over_from_here()
            return
        takes_over = not self.has_control()
        self._fire({"do": "control", "to": "script" if takes_over else "policy"})
        self._wish = (self._run(), int(self._source.position), takes_over)

    def _take_over_from_here(self) -> None:
        assert self._source.tick
        world = self._source.tick.world
        orders = orders_to_take_over(self._window.shown_trace(), world.tick)
        branch = self._switching.fly(self._switching.same_choice(exactly=True), orders)
        if branch:
            self._wish = (branch, world.tick, True)
            self._branch = (branch, world)

    def check_branch(self) -> None:
        """Warn if a run that was flown again, to be taken over, has come to another state."""
        if not self._branch:
            return
        branch, world = self._branch
        if branch.tick and (branch.result or branch.tick.world.tick >= world.tick):
            self._branch = None
            was_stopped = branch.result and not branch.result.complete
            if branch.tick.world.bodies != world.bodies and not was_stopped:
                self._window.warn(_DID_NOT_REPEAT)

    def give(self, command: OperatorCommand) -> None:
        """Fire the event that one of the engagement's commands makes of the present state."""
        assert self._source.tick
        if command.needs_control and not self.has_control():
            self.toggle_control()
        self._fire(command.event(self._source.tick.world))

    def _fire(self, keys: Mapping[str, object]) -> None:
        """Send an event, or raise InputError if the bench would ignore it."""
        scenario = self._window.shown_trace().scenario
        (event,) = load_scenario(scenario, {"events": [{"at": 0, **keys}]}).events
        self._source.order(Order(event_json=event.model_dump_json()))
        if self._source.paused:
            self._window.say(f"At the next tick: {event}")
