"""What the Run and Operator menus do: start a run, pace it, and fire events in it."""

import json
from collections.abc import Mapping

from evadebench.console.own_bench import OwnBench
from evadebench.console.repeating import run_again
from evadebench.console.sources import Source
from evadebench.console.window import Window
from evadebench_decision.engagement import OperatorCommand
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.journal_pb2 import Order

FULL_PACE = 0.0  # as fast as it can
PACES = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, FULL_PACE)  # [simulated seconds in a second]
RECENT_EVENTS = 200  # that are searched, at each redraw, for who has control


class Steering:
    """Turns a person's wishes into orders for a bench or a replay."""

    def __init__(self, window: Window) -> None:
        """Act on whatever run a `window` shows."""
        self._window = window

    @property
    def _source(self) -> Source:
        assert self._window.source
        return self._window.source

    def run_again(self) -> None:
        """Fly the same scenario, seed and policy, without what an operator did."""
        if isinstance(self._source, OwnBench):
            choice = self._source.choice
        else:
            choice = run_again(self._window.shown_trace())
        self._window.watch(OwnBench(*choice, self._window.lab))

    def toggle_pause(self) -> None:
        """Pause, or resume."""
        self._source.order(Order(pause=not self._source.paused))

    def step(self) -> None:
        """Go on by one tick, and pause."""
        self._source.order(Order(step=True))

    def stop(self) -> None:
        """Cut the run short."""
        self._source.order(Order(stop=True))

    def change_pace(self, steps: int) -> None:
        """Move so many `steps` along PACES from the nearest one; a negative number slows down."""
        pace = self._source.pace
        if pace != FULL_PACE:
            pace = min(PACES[:-1], key=lambda listed: abs(listed - self._source.pace))
        place = min(max(PACES.index(pace) + steps, 0), len(PACES) - 1)
        self._source.order(Order(pace=PACES[place]))

    def has_control(self) -> bool:
        """Return whether the last word on control took it from the policy."""
        source = self._window.source
        if not source or not source.trace:
            return False
        for _, fired in reversed(source.trace.events[-RECENT_EVENTS:]):
            holder = json.loads(fired.event_json).get("to")
            if holder:
                return bool(holder == "script")
        return False

    def toggle_control(self) -> None:
        """Take over from the policy, or hand back."""
        self._fire({"do": "control", "to": "policy" if self.has_control() else "script"})

    def give(self, command: OperatorCommand) -> None:
        """Fire the event that one of the engagement's commands makes of the present state."""
        if self._source.tick:
            self._fire(command.event(self._source.tick.world))

    def _fire(self, keys: Mapping[str, object]) -> None:
        """Send an event, or raise InputError if the bench would ignore it."""
        scenario = self._window.shown_trace().scenario
        (event,) = load_scenario(scenario, {"events": [{"at": 0, **keys}]}).events
        self._source.order(Order(event_json=event.model_dump_json()))
