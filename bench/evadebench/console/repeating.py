"""What it takes to fly again a run that the console has shown."""

from pydantic import ValidationError

from evadebench.core.trace import Trace
from evadebench_configs.events import Event
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_decision.policies.loading import load_policy
from evadebench_decision.policies.sources import find_policy
from evadebench_decision.scenarios import load_scenario

STANDARD_DETECTOR = "standard"


def shipped_policy(trace: Trace) -> str | None:
    """Return what `--policy` calls the policy that flew a `trace`, or None if it was a user's.

    A learned policy is known by its hash, since an earlier release had another under its name.
    """
    model = trace.header.modules["decision"].ready.model
    if not model.sha256:
        return model.name if model.name in trace.engagement.baselines else None
    name, _, _ = model.name.partition("@")
    if name not in trace.engagement.trained:
        return None
    try:
        return load_policy(find_policy(f"{name}@{model.sha256}"), trace.engagement).name
    except InputError:
        return None


def _own_detector(trace: Trace) -> str | None:
    """Return the name of the user's detector, if the run had one."""
    if "detector" not in trace.header.modules:
        return None
    name = trace.header.modules["detector"].ready.model.name
    return None if name in ("", STANDARD_DETECTOR) else name


def run_again(trace: Trace) -> tuple[str, Scenario, str]:
    """Return the name, the scenario with its seed, and the policy that begin a `trace` afresh.

    Raise InputError if it needs a user's file, of which a recording holds only the name.
    """
    detector = _own_detector(trace)
    if detector:
        raise InputError(
            f"This run used the detector {detector}. Give that file to: evadebench run --detector"
        )
    policy = shipped_policy(trace)
    if policy is None:
        name = trace.header.modules["decision"].ready.model.name
        raise InputError(
            f"This run used a policy {name} that is not shipped. Choose its file under Run > New."
        )
    scenario = load_scenario(trace.scenario, {"seed": trace.header.setup.seed})
    return trace.header.name, scenario, policy


def _fired_events(trace: Trace) -> list[Event]:
    """Return what fired, in its order. A condition has become the time that met it."""
    events = []
    for time, fired in trace.events:
        try:
            event = Event.model_validate_json(fired.event_json)
        except ValidationError:
            raise InputError(f"The run's event at {time:.2f} s cannot be read.") from None
        events.append(event.model_copy(update={"at": round(time, 6), "range_below": None}))
    return trace.scenario.effective_events(events)


def as_scenario(trace: Trace) -> tuple[Scenario, str]:
    """Return a `trace`'s scenario with its seed, and the events that fired, whoever gave them.

    A scenario can name only today's shipped models. So also return a sentence that gives the
    options for any others, which is the scenario's description too; or "" if it needs none.
    """
    settings: dict[str, object] = {
        "seed": trace.header.setup.seed,
        "events": [event.model_dump() for event in _fired_events(trace)],
    }
    options = []
    policy = shipped_policy(trace)
    if policy in trace.engagement.policies:
        settings["policy"] = policy
    elif policy:
        options.append(f"--policy {policy}")
    else:
        name = trace.header.modules["decision"].ready.model.name
        options.append(f"--policy set to your own {name:.300}")
    detector = _own_detector(trace)
    if detector:
        options.append(f"--detector set to your own {detector:.300}")
    advice = ""
    if options:
        advice = f"Fly this with {' and '.join(options)}"
        settings["description"] = advice
    return load_scenario(trace.scenario, settings), advice
