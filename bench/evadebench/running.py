"""`evadebench.run`."""

import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from evadebench.console.broadcast import Broadcast
from evadebench.core.flight import Flight
from evadebench.core.pacer import Pacer
from evadebench.core.result import RunResult
from evadebench.core.tick import Tick, Watcher
from evadebench.links import launcher
from evadebench.links.link import Link
from evadebench.links.local import Models
from evadebench.progress import Report, progress_bar, tell
from evadebench_configs.fields import check_seed
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.generators import keeping_generators
from evadebench_configs.support.interrupts import keeping_interrupts
from evadebench_configs.support.outputs import PathLike, claim
from evadebench_decision.policies.sources import PolicyLike, find_policy
from evadebench_decision.scenarios import SCENARIOS, ScenarioSource, load_scenario, scenario_name
from evadebench_proto.keys import key_files


class _Progress(Watcher):
    """How near the pursuer is, as a share of how near it was at its farthest."""

    def __init__(self, report: Report, scenario: Scenario) -> None:
        self._report, self._tick, self._farthest, self._shown = report, scenario.tick, 1.0, 0.0

    def tick(self, tick: Tick) -> None:
        world, now = tick.world, time.perf_counter()
        if world.series and (now - self._shown > 0.05 or world.HasField("ending")):
            self._farthest, self._shown = max(self._farthest, world.series[0]), now
            done = self._farthest - world.series[0] * (not world.HasField("ending"))
            self._report(
                done, self._farthest, f"{world.tick * self._tick:.1f} s, {world.series[0]:.0f} m"
            )


def run(
    scenario: ScenarioSource,
    *,
    policy: PolicyLike | None = None,
    detector: PathLike | None = None,
    device: str = "auto",
    seed: int | None = None,
    settings: Mapping[str, object] | None = None,
    pace: float | None = None,
    in_process: bool = False,
    record: PathLike | None = None,
    picture: PathLike | None = None,
    console: bool = False,
    listen: str | None = None,
    remote: Sequence[str] = (),
    keys: PathLike | None = None,
    force: bool = False,
    progress: bool = False,
    wait_for_console: bool = False,
) -> RunResult:
    """Fly one run, as `evadebench run` does. `settings` is its `--set`, as a dictionary.

    A policy may also be a callable or a class; the run is then flown in this process.
    Raises InputError for bad input, and BenchError if a module or the policy fails.
    """
    resolved = load_scenario(scenario, settings)
    if policy and (source := find_policy(policy)).is_shipped and not source.sha256:
        resolved, policy = load_scenario(resolved, {"policy": source.name}), None
    models, in_process = Models(policy, detector, device), in_process or callable(policy)
    remote = [remote] if isinstance(remote, str) else remote
    placement = launcher.Placement(listen, remote, Path(keys) if keys else None, models.options())
    if in_process and (console or listen or remote):
        raise InputError(
            "A run in one process has no port, so it takes no console and no --listen."
        )
    models.check(resolved)
    if wait_for_console and not listen:
        raise InputError("--wait-for-console needs --listen HOST:PORT and --keys DIR.")
    # This reads the models' files, so a missing one is named before anything starts.
    link: Link = models.local_link()
    pace = 1.0 if pace is None and console else pace
    Pacer(resolved.tick, pace)
    if seed is not None:
        seed = check_seed(seed)
    recording = Path(record) if record else None
    drawing = Path(picture) if picture else None
    if recording and drawing and recording.resolve() == drawing.resolve():
        raise InputError(f"{recording}: cannot be both the recording and the picture.")
    if console:
        from evadebench.console.display import require_display

        require_display()

    with ExitStack() as stack:
        if recording or drawing:
            inputs = [*SCENARIOS.files(scenario), *models.files(), *key_files(keys)]
        if recording:
            stack.enter_context(claim(recording, force, (), inputs))
        if drawing:
            stack.enter_context(claim(drawing, force, (".png", ".pdf", ".svg"), inputs))
        if in_process:
            stack.enter_context(keeping_generators())
            stack.enter_context(keeping_interrupts())
        broadcast, window = None, None
        if not in_process:
            link, port = stack.enter_context(launcher.connect(resolved.roles, placement, tell))
            if console:
                window = launcher.start(port, "operator", "console")
                stack.callback(launcher.stop, window)
        flight = Flight(link, scenario_name(scenario), resolved, seed)
        header = flight.header
        header.pace = pace or 0
        watchers: list[Watcher] = []
        if console or listen:
            broadcast = Broadcast(link, port, header)  # type: ignore[arg-type]
            watchers.append(broadcast)
            broadcast.wait_for_console(lambda: wait_for_console or launcher.is_alive(window))
        if drawing:
            from evadebench.drawing.picture import Picture

            watchers.append(sketch := Picture(header))
        try:
            with ExitStack() as in_flight:
                if recording:
                    from evadebench.recording.recorder import Recorder

                    watchers.append(in_flight.enter_context(closing(Recorder(recording, header))))
                if progress:
                    report = in_flight.enter_context(progress_bar(header.name, shown=True))
                    watchers.append(_Progress(report, resolved))
                result = flight.fly(watchers, pace, broadcast)
        except BenchError as error:
            message = str(error)
            if recording and flight.tally.has_ticks and str(recording) not in message:
                message += f" The recording is whole up to there: {recording}"
            if broadcast:
                broadcast.finish(flight.tally.result(), str(error))
                _stay_while_watched(link, window)
            raise BenchError(message) from None
        if broadcast:
            broadcast.finish(result)
        if drawing:
            sketch.save(drawing, result)
        _stay_while_watched(link, window)
    return result


def _stay_while_watched(link: Link, window: launcher.Process | None) -> None:
    """A person at a terminal closes the console when they are done. A script has no one to."""
    while launcher.is_alive(window) and sys.stdin is not None and sys.stdin.isatty():
        link.idle(0.1)
