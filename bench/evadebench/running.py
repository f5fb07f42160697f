"""`evadebench.run`."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from evadebench.console.bench_side.broadcast import Broadcast
from evadebench.core.flight import Flight
from evadebench.core.pacer import check_pace
from evadebench.core.result import RunResult
from evadebench.core.tick import Tick, Watcher
from evadebench.core.timings import measured_latencies
from evadebench.links import launcher, processes
from evadebench.links.link import Link
from evadebench.links.local import Models
from evadebench.links.network import NetworkLink
from evadebench.links.placement import Placement
from evadebench.links.port import Port
from evadebench.progress import Report, progress_bar, tell
from evadebench_configs.fields import check_seed
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.generators import keeping_generators
from evadebench_configs.support.interrupts import keeping_interrupts
from evadebench_configs.support.outputs import PathLike, claim
from evadebench_decision.policies.sources import PolicyLike
from evadebench_decision.scenarios import SCENARIOS, ScenarioSource, load_scenario, scenario_name
from evadebench_proto.keys import key_files

PICTURE_SUFFIXES = (".png", ".pdf", ".svg")
PROGRESS_PERIOD = 0.05  # [s] of wall time between moves of the bar
WINDOW_CHECK_PERIOD = 0.1  # [s] between looks at whether the console is still open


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
    lab: PathLike | None = None,
    latencies: str | None = None,
) -> RunResult:
    """Fly one run, as `evadebench run` does.

    Args:
        scenario: A shipped name, a file, or a loaded scenario.
        policy: In place of the scenario's: a shipped name, FILE.onnx or FILE.py:NAME. It may also
            be a callable or a class; the run is then flown in this process.
        detector: An ONNX file of a YOLO detector, in place of the shipped one.
        device: Where the detector runs: "auto", "cpu" or "cuda".
        seed: In place of the scenario's.
        settings: Changes to the scenario, by dotted key, such as {"aircraft.speed": 250}.
        pace: Simulated seconds for each second of wall time. None is as fast as it can, or real
            time with `console`.
        in_process: Whether to call the modules directly, and not start a process for each.
        record: The MCAP file to record the run in.
        picture: The PNG, PDF or SVG file to draw the run in.
        console: Whether to open a window that shows and controls the run.
        listen: The HOST:PORT at which to admit remote modules and consoles. It needs `keys`.
        remote: The roles of the modules that will connect there: "decision", "scene", "detector",
            or "all".
        keys: The folder that `evadebench keys` made.
        force: Whether `record` and `picture` may replace files that exist.
        progress: Whether to show a bar on standard error.
        wait_for_console: With `listen`: whether to hold the first tick until a console has joined.
        lab: A lab file, which says on which machines to start the modules.
        latencies: FILE:NUMBER, of a campaign's run whose measured latencies to charge again.

    Raises:
        InputError: For bad input.
        BenchError: If a module or the policy fails.
    """
    resolved = load_scenario(scenario, settings)
    shipped, models = Models(policy or None, detector, device).split_shipped()
    if shipped:
        resolved = load_scenario(resolved, {"policy": shipped})
    if callable(policy):
        in_process = True
    placement = replace(Placement.of_options(listen, remote, keys, lab), models=models)
    if pace is None and console:
        pace = 1.0
    record = _path(record)
    picture = _path(picture)

    # Refuse all bad input before anything starts.
    if in_process and (console or placement.has_port):
        raise InputError(
            "A run in one process has no port, so it takes no console, --listen or --lab."
        )
    models.check(resolved)
    if wait_for_console and not listen:
        raise InputError("--wait-for-console needs --listen HOST:PORT and --keys DIR.")
    link: Link = models.local_link()  # This reads the models' files, and names a missing one.
    check_pace(pace)
    if seed is not None:
        seed = check_seed(seed)
    charged = _given_latencies(latencies, resolved, seed)
    if record and picture and record.resolve() == picture.resolve():
        raise InputError(f"{record}: cannot be both the recording and the picture.")
    if console:
        from evadebench.console.display import require_display

        require_display()

    with ExitStack() as stack:
        if record or picture:
            inputs = [*SCENARIOS.files(scenario), *models.files(), *key_files(keys)]
            inputs += [Path(file) for file in (lab, (latencies or "").rpartition(":")[0]) if file]
            stack.enter_context(_claim_outputs(record, picture, force, inputs))
        consoles = None
        if in_process:
            stack.enter_context(keeping_generators())
            stack.enter_context(keeping_interrupts())
        else:
            link, port = stack.enter_context(launcher.connect(resolved.roles, placement, tell))
            if console or listen:
                consoles = _Consoles(link, port, open_window=console, wait=wait_for_console)
                stack.callback(consoles.close_window)
        flight = Flight(
            link,
            scenario_name(scenario),
            resolved,
            seed,
            latencies_s=charged,
            wants_steps=bool(record or consoles),
        )
        flight.header.pace = pace or 0
        override = ""
        if not models.policy and (shipped or "policy" in (settings or {})):
            override = flight.override_note(resolved.policy)
        if override:
            tell(override)
        result = _fly_and_show(flight, pace, consoles, record, picture, progress)
    for note in result.notes:
        tell(note)
    if override:
        result.notes.append(override)
    return result


def _path(given: PathLike | None) -> Path | None:
    return Path(given) if given else None


def _given_latencies(source: str | None, scenario: Scenario, seed: int | None) -> Sequence[float]:
    if not source:
        return ()
    if not scenario.measures_latency:
        raise InputError('--latencies needs a scenario with decision_latency = "measured".')
    return measured_latencies(source, scenario.seed if seed is None else seed)


@contextmanager
def _claim_outputs(
    record: Path | None, picture: Path | None, force: bool, inputs: Sequence[Path]
) -> Iterator[None]:
    """Hold the files that a run will write, none of which may be one of its `inputs`."""
    with ExitStack() as stack:
        if record:
            stack.enter_context(claim(record, force, (), inputs))
        if picture:
            stack.enter_context(claim(picture, force, PICTURE_SUFFIXES, inputs))
        yield


class _Consoles:
    """The consoles of a run: a window that the bench opens, and any that join with keys."""

    def __init__(self, link: NetworkLink, port: Port, open_window: bool, wait: bool) -> None:
        self._link = link
        self._port = port
        self._wait = wait
        self._window = None
        if open_window:
            self._window = launcher.start(port, "operator", "console")

    def begin(self, flight: Flight) -> Broadcast:
        """Serve them a run, and return once any console that is expected has joined."""
        broadcast = Broadcast(self._link, self._port, flight.header)
        broadcast.wait_for_console(lambda: self._wait or processes.is_alive(self._window))
        return broadcast

    def stay_while_watched(self) -> None:
        """A person at a terminal closes the window when they are done. A script has no one to."""
        while processes.is_alive(self._window) and sys.stdin is not None and sys.stdin.isatty():
            self._link.idle(WINDOW_CHECK_PERIOD)

    def close_window(self) -> None:
        if self._window:
            processes.stop(self._window)


def _fly_and_show(
    flight: Flight,
    pace: float | None,
    consoles: _Consoles | None,
    record: Path | None,
    picture: Path | None,
    progress: bool,
) -> RunResult:
    """Fly before any consoles, tell them how it ended, and save any picture."""
    watchers: list[Watcher] = []
    broadcast = None
    if consoles:
        broadcast = consoles.begin(flight)
        watchers.append(broadcast)
    if picture:
        from evadebench.drawing.picture import Picture

        drawing = Picture(flight.header)
        watchers.append(drawing)
    try:
        with _recorder_and_bar(flight, record, progress) as others:
            operator = broadcast.orders if broadcast else None
            result = flight.fly([*watchers, *others], pace, operator)
    except BenchError as error:
        message = str(error)
        if record and flight.tally.has_ticks and str(record) not in message:
            message += f" The recording is whole up to there: {record}"
        if consoles and broadcast:
            broadcast.finish(flight.tally.result(), str(error))
            consoles.stay_while_watched()
        raise BenchError(message) from None
    if broadcast:
        broadcast.finish(result)
    if picture:
        drawing.save(picture, result)
    if consoles:
        consoles.stay_while_watched()
    return result


@contextmanager
def _recorder_and_bar(
    flight: Flight, record: Path | None, progress: bool
) -> Iterator[list[Watcher]]:
    """Yield those that are wanted of the two watchers that close as soon as the flight ends."""
    watchers: list[Watcher] = []
    with ExitStack() as stack:
        if record:
            from evadebench.recording.recorder import Recorder

            recorder = stack.enter_context(closing(Recorder(record, flight.header)))
            watchers.append(recorder)
        if progress:
            report = stack.enter_context(progress_bar(flight.header.name, shown=True))
            watchers.append(_Progress(report, flight.scenario))
        yield watchers


class _Progress(Watcher):
    """How near the pursuer is, as a share of how near it was at its farthest."""

    def __init__(self, report: Report, scenario: Scenario) -> None:
        self._report = report
        self._tick_length = scenario.tick  # [s]
        self._farthest = 1.0  # [m]
        self._last_shown = 0.0  # [s] on the clock of `time.perf_counter`

    def tick(self, tick: Tick) -> None:
        world = tick.world
        if not world.series:
            return
        now = time.perf_counter()
        is_over = world.HasField("ending")
        if now - self._last_shown <= PROGRESS_PERIOD and not is_over:
            return
        self._last_shown = now
        distance = world.series[0]
        self._farthest = max(self._farthest, distance)
        done = self._farthest if is_over else self._farthest - distance
        note = f"{world.tick * self._tick_length:.1f} s, {distance:.0f} m"
        self._report(done, self._farthest, note)
