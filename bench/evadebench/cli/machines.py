"""Commands for modules on other machines."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evadebench.cli import options
from evadebench.cli.options import results, settings_of
from evadebench_configs.support.errors import InputError, suggest

RoleArgument = Annotated[str, Argument(metavar="decision|scene|detector")]


def _check_role(role: str) -> None:
    from evadebench_proto.module import ROLES

    if role not in ROLES:
        raise InputError(f'There is no module "{role}". {suggest(role, ROLES)}')


def module(
    role: RoleArgument,
    connect: Annotated[str, Option(metavar="HOST:PORT", help="The bench's address.")],
    keys: options.Keys = None,
    policy: options.Policy = None,
    detector: options.Detector = None,
    device: options.Device = "auto",
) -> None:
    """Serve one module to a bench, run after run."""
    from evadebench.progress import tell
    from evadebench_proto import host
    from evadebench_proto.interruption import heeding_interrupts

    token = host.take_token()
    _check_role(role)
    if policy and role != "decision":
        raise InputError("--policy belongs to the decision module.")
    if detector and role != "detector":
        raise InputError("--detector belongs to the detector module.")
    with heeding_interrupts():
        from evadebench.links.local import Models

        served = Models(policy, detector, device).local_link().build(role)
    if token:  # The bench that started this process speaks for it.
        host.serve(served, role, connect, keys, token, notify=lambda _: None)
    else:
        host.serve(served, role, connect, keys, notify=tell)


def keys(folder: Annotated[Path, Argument(metavar="DIR")], force: options.Force = False) -> None:
    """Make the keys that remote modules and consoles need."""
    from evadebench_proto.keys import HOLDERS, files_for, make_keys

    make_keys(folder, force)
    results.lines(
        f"Made keys in {folder}. Copy to a folder on each machine only what its role needs:"
    )
    results.table([("", holder, " ".join(files_for(holder))) for holder in HOLDERS])
    results.lines(
        "An operator's console controls a run. A watcher's cannot, so a class can share its key."
    )


def time(
    scenario: options.ScenarioArgument,
    policy: options.Policy = None,
    set_: options.Set = None,
    json: options.Json = False,
) -> None:
    """Time a policy alone on this machine."""
    from evadebench.checks.timing import time_policy

    timing = time_policy(scenario, policy, settings_of(set_))
    if json:
        results.json(timing)
    else:
        results.lines(
            "{policy} on {platform}, {decisions} decisions of {scenario}:\n"
            "first call {first_ms:.3g} ms; then median {p50:.3g} ms, p99 {p99:.3g} ms, "
            "worst {max:.3g} ms".format(**timing)
        )


def doctor(
    connect: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Also test the link to a waiting bench.")
    ] = None,
    keys: options.Keys = None,
    scenario: Annotated[str, Option(help="Whose needs to test against.")] = "head-on",
    set_: options.Set = None,
    pace: Annotated[float, Option(metavar="FACTOR", min=0.001)] = 1.0,
) -> None:
    """Check this installation, and its link to a bench."""
    from itertools import chain

    from evadebench.checks.doctor import check_installation, check_link
    from evadebench_decision.scenarios import load_scenario

    resolved = load_scenario(scenario, settings_of(set_))
    link = check_link(connect, keys, resolved, pace) if connect else ()
    results.findings(chain(check_installation(), link))


def check_module(
    role: RoleArgument,
    listen: Annotated[str, Option(metavar="HOST:PORT", help="Where the module will connect.")],
    keys: Annotated[Path, Option(metavar="DIR", help="Made by `evadebench keys`.")],
) -> None:
    """Test anyone's module against the protocol."""
    from evadebench.checks.conformance import check_conformance
    from evadebench.links.launcher import Placement

    _check_role(role)
    results.findings(check_conformance(role, Placement(listen, [role], keys)))
