"""Commands that fly scenarios."""

import _thread
import signal
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from evadebench.cli import options
from evadebench.cli.options import EXPECTATION_FAILED, results, settings_of


def run(
    scenario: options.ScenarioArgument,
    policy: options.Policy = None,
    detector: options.Detector = None,
    device: options.Device = "auto",
    seed: options.Seed = None,
    set_: options.Set = None,
    pace: options.Pace = None,
    in_process: Annotated[bool, Option("--in-process", help="Call the modules directly.")] = False,
    record: Annotated[Path | None, Option(metavar="FILE", help="Write an MCAP recording.")] = None,
    picture: Annotated[
        Path | None, Option(metavar="PNG", help="Save a picture of the run.")
    ] = None,
    console: Annotated[bool, Option("--console", help="Watch and control it in a window.")] = False,
    listen: options.Listen = None,
    remote: options.Remote = None,
    keys: options.Keys = None,
    lab: options.Lab = None,
    latencies: Annotated[
        str | None, Option(metavar="FILE:N", help="Charge the times measured in a campaign's run.")
    ] = None,
    wait_for_console: Annotated[
        bool, Option("--wait-for-console", help="With --listen: start once a console has joined.")
    ] = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Fly one scenario through the modules."""
    from evadebench import running
    from evadebench.progress import tell
    from evadebench_proto.host import take_token

    # A console that starts a run gives it a token, and the run then ends along with that console.
    token = take_token(lambda: _thread.interrupt_main(signal.SIGTERM))
    is_for_console = bool(token)
    result = running.run(
        scenario,
        policy=policy,
        detector=detector,
        device=device,
        seed=seed,
        settings=settings_of(set_),
        pace=pace,
        in_process=in_process,
        record=record,
        picture=picture,
        console=console,
        listen=listen,
        remote=remote or (),
        keys=keys,
        force=force,
        progress=not (json or is_for_console),
        wait_for_console=wait_for_console,
        lab=lab,
        latencies=latencies,
    )
    if json:
        results.json(result.to_dict())
    else:
        results.run(result)
        for saved in (picture, record):
            if saved:
                results.lines(f"Saved {saved}")
    if result.missed_expectations:
        tell("\n".join(result.missed_expectations))
        raise Exit(EXPECTATION_FAILED)


def test(
    scenarios: Annotated[
        list[str] | None,
        Argument(metavar="SCENARIO_OR_FOLDER...", help="Default: the shipped scripts."),
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    policy: options.Policy = None,
    detector: options.Detector = None,
    pace: options.Pace = None,
    listen: options.Listen = None,
    remote: options.Remote = None,
    keys: options.Keys = None,
    lab: options.Lab = None,
    force: options.Force = False,
) -> None:
    """Fly scenarios, and hold each to its [expect]."""
    from evadebench.checks.testing import files_of, find_scenarios, fly_cases, write_junit
    from evadebench.links.local import Models
    from evadebench.links.placement import Placement
    from evadebench_configs.support.outputs import claim
    from evadebench_proto.keys import key_files

    sources = find_scenarios(scenarios or ())
    models = Models(policy, detector)
    placement = Placement.of_options(listen, remote, keys, lab)
    cases = []
    with ExitStack() as stack:
        if junit:
            inputs = [*files_of(sources), *models.files(), *key_files(keys), *filter(None, [lab])]
            stack.enter_context(claim(junit, force, (), inputs))
        for case in stack.enter_context(closing(fly_cases(sources, models, placement, pace))):
            cases.append(case)
            notes = (f"        {note}" for note in case.notes)
            results.lines(f"{case.verdict.upper():<8}{case.name}", *notes)
        if junit:
            write_junit(junit, cases)
    verdicts = [case.verdict for case in cases]
    shown = dict.fromkeys(("passed", "failed", *verdicts))
    results.lines(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in shown))
    raise Exit(max(case.exit_status for case in cases))
