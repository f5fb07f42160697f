"""`evadebench replay`: play a recording back, verify it, or try one live module on it."""

import time
from contextlib import ExitStack
from dataclasses import replace

from evadebench.console.broadcast import Broadcast
from evadebench.core.pacer import Pacer
from evadebench.core.result import RunResult, Tally
from evadebench.links import launcher
from evadebench.links.local import Models
from evadebench.progress import Report, tell
from evadebench.recording.reader import Reader
from evadebench.replay.comparison import Comparison, compare
from evadebench_configs.support.errors import InputError, suggest
from evadebench_decision.policies.sources import HASH_DIGITS
from evadebench_decision.registry import engagement_of
from evadebench_proto.bench_pb2 import Model

OPEN_LOOP = (
    "This is open loop: the {} module got the recorded messages, and its answers steered nothing. "
    "It shows how the answers differ, not how the run would have ended."
)


def play(
    reader: Reader, pace: float | None, placement: launcher.Placement, report: Report
) -> RunResult:
    """Go through the ticks with no module and no model. With an address, consoles can watch."""
    tally, pacer, broadcast, idle = (
        Tally(reader.header),
        Pacer(reader.scenario.tick, pace),
        None,
        time.sleep,
    )
    with ExitStack() as stack:
        if placement.listen:
            link, port = stack.enter_context(launcher.connect((), placement, tell))
            reader.header.pace = pace or 1
            broadcast, idle = Broadcast(link, port, reader.header), link.idle  # type: ignore[assignment]
            tell(f"Waiting for a console: {placement.join_command('console')}")
            broadcast.wait_for_console(lambda: True)
        for tick in reader.ticks(pictures=bool(broadcast)):
            if broadcast and broadcast.intervene(tick.world.tick, pacer) is None:
                break
            pacer.begin_tick(idle)
            tally.tick(tick)
            if broadcast:
                broadcast.tick(tick)
                idle(0)
            if pacer.pace or tick.world.tick % 500 == 0 or tick.world.tick == reader.last_tick:
                report(tick.world.tick, reader.last_tick)
        if broadcast:
            broadcast.finish(tally.result())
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
    """Fly the run again in this process, as far as the first difference."""
    roles: list[str] = list(reader.scenario.roles)
    link = _with_recorded_models(reader, models, roles).local_link()
    comparison = compare(reader, link, roles, stop_at_first=True)
    names_runtime = any(member.ready.runtime for member in reader.header.modules.values())
    if comparison.first and not comparison.notes and not names_runtime:
        # The first release did not record its onnxruntime, which may have rounded otherwise.
        return compare(reader, link, roles, stop_at_first=True, doubt_runtime=True)
    return comparison


def try_live(
    reader: Reader, role: str, models: Models, placement: launcher.Placement
) -> Comparison:
    """Run one real module against the others' recorded messages: remote, if there is an address."""
    if role not in reader.scenario.roles:
        raise InputError(
            f'{reader.path}: has no module "{role}". {suggest(role, reader.scenario.roles)}'
        )
    with ExitStack() as stack:
        if placement.listen:
            remote = launcher.Placement(placement.listen, [role], placement.keys, models.options())
            link, _ = stack.enter_context(launcher.connect([role], remote, tell))
            report = compare(reader, link, [role], stop_at_first=False)
        else:
            own = _with_recorded_models(reader, models, [role] * (role == "decision"))
            report = compare(reader, own.local_link(), [role], stop_at_first=False)
    report.notes.insert(0, OPEN_LOOP.format(role))
    return report
