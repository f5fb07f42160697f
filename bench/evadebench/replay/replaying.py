"""`evadebench replay`: play a recording back, verify it, or try one live module on it."""

import time
from contextlib import ExitStack
from dataclasses import replace

from evadebench.core.pacer import Pacer, check_pace
from evadebench.core.result import RunResult, Tally
from evadebench.links import launcher
from evadebench.links.local import Models
from evadebench.links.placement import Placement
from evadebench.progress import Report, tell
from evadebench.recording.reader import Reader
from evadebench.replay.comparison import Comparison, compare
from evadebench.replay.showing import Showing
from evadebench_configs.support.errors import InputError, suggest
from evadebench_decision.policies.sources import HASH_DIGITS
from evadebench_decision.registry import engagement_of
from evadebench_proto.bench_pb2 import Model

OPEN_LOOP = (
    "This is open loop: the {} module got the recorded messages, and its answers steered nothing. "
    "It shows how the answers differ, not how the run would have ended."
)
PROGRESS_TICKS = 500  # between moves of the bar, in a replay without a pace


def play(reader: Reader, pace: float | None, placement: Placement, report: Report) -> RunResult:
    """Go through a recording's ticks, with no module and no model, and return its result.

    Args:
        reader: The recording.
        pace: Simulated seconds for each second of wall time; None is as fast as it can.
        placement: If it has an address to listen on, the replay waits there for a console.
        report: Is told how many of the ticks are done.
    """
    if placement.listen:
        check_pace(pace)
        with launcher.connect((), placement, tell) as (link, port):
            tell(f"Waiting for a console: {placement.join_command('console')}")
            return Showing(reader, link, port, pace or 1).play(report)
    tally = Tally(reader.header)
    pacer = Pacer(reader.scenario.tick, pace)
    for tick in reader.ticks(pictures=False):
        number = tick.world.tick
        pacer.begin_tick(time.sleep)
        tally.tick(tick)
        if pace or number % PROGRESS_TICKS == 0 or number == reader.last_tick:
            report(number, reader.last_tick)
    return tally.result()


def _recorded_policy(reader: Reader) -> str:
    """A recording names a model but never a path, so only a shipped one can be found by itself."""
    model = reader.header.modules["decision"].ready.model
    name = model.name.partition("@")[0]
    if name not in engagement_of(reader.scenario).policies:
        raise _not_shipped(reader, "policy", model)
    return f"{name}@{model.sha256}" if model.sha256 else name


def _not_shipped(reader: Reader, option: str, model: Model) -> InputError:
    return InputError(
        f"{reader.path}: was flown with the {option} {model.name} (sha256 "
        f"{model.sha256[:HASH_DIGITS]}). Give that file with --{option}."
    )


def _with_recorded_models(reader: Reader, models: Models, roles: list[str]) -> Models:
    """Add to the models that the user gave the shipped ones that some roles ran."""
    models.check(reader.scenario)
    if "detector" in roles and not models.detector:
        model = reader.header.modules["detector"].ready.model
        if model.name != "standard":
            raise _not_shipped(reader, "detector", model)
    if "decision" in roles and not models.policy:
        return replace(models, policy=_recorded_policy(reader))
    return models


def verify(reader: Reader, models: Models) -> Comparison:
    """Fly the run again in this process, as far as the first difference.

    Args:
        reader: The recording.
        models: The user's own. For any other, the shipped one that the recording names is used.
    """
    roles: list[str] = list(reader.scenario.roles)
    link = _with_recorded_models(reader, models, roles).local_link()
    comparison = compare(reader, link, roles, stop_at_first=True)
    names_runtime = any(member.ready.runtime for member in reader.header.modules.values())
    if comparison.first and not comparison.notes and not names_runtime:
        # The first release did not record its onnxruntime, which may have rounded otherwise.
        return compare(reader, link, roles, stop_at_first=True, doubt_runtime=True)
    return comparison


def try_live(reader: Reader, role: str, models: Models, placement: Placement) -> Comparison:
    """Run one real module against the others' recorded messages.

    Args:
        reader: The recording.
        role: Which module: "decision", "scene" or "detector".
        models: For a module in this process. By default, the recorded policy and the shipped
            detector.
        placement: If it has an address to listen on, the module is a remote one that connects
            there.
    """
    if role not in reader.scenario.roles:
        raise InputError(
            f'{reader.path}: has no module "{role}". {suggest(role, reader.scenario.roles)}'
        )
    with ExitStack() as stack:
        if placement.listen:
            remote = Placement(placement.listen, [role], placement.keys, models=models)
            link, _ = stack.enter_context(launcher.connect([role], remote, tell))
            report = compare(reader, link, [role], stop_at_first=False)
        else:
            # A live detector need not be the recorded one.
            as_recorded = ["decision"] if role == "decision" else []
            own = _with_recorded_models(reader, models, as_recorded)
            report = compare(reader, own.local_link(), [role], stop_at_first=False)
    report.notes.insert(0, OPEN_LOOP.format(role))
    return report
