"""Commands for modules on other machines."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from evadebench.cli import options
from evadebench.cli.options import results, settings_of
from evadebench_configs.support.errors import InputError, suggest

RoleArgument = Annotated[str, Argument(metavar="decision|scene|detector")]


def _check_role(role: str) -> None:
    from evadebench_proto.module import ROLES

    if role not in ROLES:
        raise InputError(f'There is no module "{role}". {suggest(role, ROLES)}')


def module(
    roles: Annotated[list[str], Argument(metavar="decision|scene|detector|all...")],
    connect: Annotated[str, Option(metavar="HOST:PORT", help="The bench's address.")],
    keys: options.Keys = None,
    policy: options.Policy = None,
    detector: options.Detector = None,
    device: options.Device = "auto",
    offer: Annotated[list[str] | None, Option(hidden=True)] = None,  # by a campaign that starts it
) -> None:
    """Serve one module or several to a bench, run after run."""
    from evadebench_proto import host
    from evadebench_proto.interruption import heeding_interrupts
    from evadebench_proto.module import ROLES

    token = host.take_token()
    if "all" in roles:
        roles = [*ROLES, *(role for role in roles if role != "all")]
    roles = list(dict.fromkeys(roles))
    for role in roles:
        _check_role(role)
    if policy and "decision" not in roles:
        raise InputError("--policy belongs to the decision module.")
    if detector and "detector" not in roles:
        raise InputError("--detector belongs to the detector module.")
    with heeding_interrupts():
        from evadebench.links import serving
        from evadebench.links.local import Models

        models = Models(policy, detector, device)
        if len(roles) > 1:
            raise Exit(serving.serve_several(roles, models, connect, keys))
        serving.serve_one(roles[0], models, offer or (), connect, keys, token)


def lab_module() -> None:
    """Serve the module that a bench with --lab orders on standard input."""
    from importlib.metadata import version

    results.lines(f"evadebench {version('evadebench')}")  # First, since the rest is slow to import.
    from evadebench.links.keeper import keep_module

    raise Exit(keep_module())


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
    lab: Annotated[
        Path | None, Option(metavar="FILE", help="Also start and test the modules of a lab.")
    ] = None,
    scenario: Annotated[str, Option(help="Whose needs to test against.")] = "head-on",
    set_: options.Set = None,
    pace: Annotated[float, Option(metavar="FACTOR", min=0.001)] = 1.0,
) -> None:
    """Check this installation, and its link to a bench or a lab."""
    from itertools import chain

    from evadebench.checks.doctor import check_installation, check_link
    from evadebench.checks.lab import check_lab
    from evadebench.links.placement import Placement
    from evadebench_decision.scenarios import load_scenario

    resolved = load_scenario(scenario, settings_of(set_))
    link = check_link(connect, keys, resolved, pace) if connect else ()
    in_lab = check_lab(Placement.of_options(None, (), None, lab), resolved, pace) if lab else ()
    results.findings(chain(in_lab, check_installation(), link))


def check_module(
    role: RoleArgument,
    listen: Annotated[str, Option(metavar="HOST:PORT", help="Where the module will connect.")],
    keys: Annotated[Path, Option(metavar="DIR", help="Made by `evadebench keys`.")],
) -> None:
    """Test anyone's module against the protocol."""
    from evadebench.checks.conformance import check_conformance
    from evadebench.links.placement import Placement

    _check_role(role)
    results.findings(check_conformance(role, Placement(listen, [role], keys)))
