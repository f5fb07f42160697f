"""What it takes to fly again a run that the console has shown."""

from pydantic import ValidationError

from evadebench.console.models import OwnModels, Wanted, is_standard, shipped_policy
from evadebench.console.sources.own_bench import Choice
from evadebench.core.trace import Trace
from evadebench_configs.events import Event
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.journal_pb2 import FiredEvent, Order


def policy_of(trace: Trace) -> Wanted:
    """Return the policy that flew a `trace`."""
    model = trace.header.modules["decision"].ready.model
    return Wanted("policy", model.name, model.sha256)


def detector_of(trace: Trace) -> Wanted:
    """Return the detector of a `trace`'s run. If that had none, it has no name and no hash."""
    if "detector" not in trace.header.modules:
        return Wanted("detector", "", "")
    model = trace.header.modules["detector"].ready.model
    return Wanted("detector", model.name, model.sha256)


def seeded(trace: Trace) -> Scenario:
    """Return a `trace`'s scenario, with the seed that its run had."""
    return trace.scenario.model_copy(update={"seed": trace.header.setup.seed})


def run_again(trace: Trace, models: OwnModels) -> Choice:
    """Return what begins a `trace` afresh, with any of the user's `models` that it needs."""
    return Choice(
        name=trace.header.name,
        scenario=load_scenario(seeded(trace)),
        policy=models.policy(trace.engagement, policy_of(trace)),
        detector=models.detector(detector_of(trace)),
        is_pinned=True,
    )


def _at_its_time(time: float, fired: FiredEvent) -> Event:
    """Return an event that fired. A condition has become the time that met it."""
    try:
        event = Event.model_validate_json(fired.event_json)
    except ValidationError:
        raise InputError(f"The run's event at {time:.2f} s cannot be read.") from None
    return event.model_copy(update={"at": round(time, 6), "range_below": None})


def orders_to_take_over(trace: Trace, tick: int) -> list[Order]:
    """Return the orders that fly a `trace` as it was up to a `tick`, and take control there."""
    tick_length = trace.scenario.tick
    events = [
        _at_its_time(time, fired)
        for time, fired in trace.events
        if fired.by_operator and round(time / tick_length) <= tick
    ]
    events.append(Event(at=round((tick + 1) * tick_length, 6), do="control", to="script"))
    return [*(Order(event_json=event.model_dump_json()) for event in events), Order(seek=tick)]


def as_scenario(trace: Trace) -> tuple[Scenario, str]:
    """Return a `trace`'s scenario with its seed, and the events that fired, whoever gave them.

    A scenario can name only today's shipped models. So also return a sentence that gives the
    options for any others, which is the scenario's description too; or "" if it needs none.
    """
    fired = [_at_its_time(time, event) for time, event in trace.events]
    settings: dict[str, object] = {
        "events": [event.model_dump() for event in trace.scenario.effective_events(fired)],
    }
    options = []
    flown = policy_of(trace)
    policy = shipped_policy(trace.engagement, flown)
    if policy in trace.engagement.policies:
        settings["policy"] = policy
    elif policy:
        options.append(f"--policy {policy}")
    else:
        options.append(f"--policy set to your own {flown.name:.300}")
    detector = detector_of(trace)
    if not is_standard(detector):
        options.append(f"--detector set to your own {detector.name:.300}")
    advice = ""
    if options:
        advice = f"Fly this with {' and '.join(options)}"
        settings["description"] = advice
    return load_scenario(seeded(trace), settings), advice
