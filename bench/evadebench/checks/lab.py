"""`evadebench doctor --lab`: does each of a lab's machines start, and do they keep up together?"""

from collections.abc import Iterator

from evadebench.checks.finding import Finding
from evadebench.core.flight import Flight
from evadebench.links import launcher
from evadebench.links.network import NetworkLink
from evadebench.links.placement import Placement
from evadebench.links.port import Port
from evadebench.progress import tell
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import EvadebenchError
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.bench_pb2 import Setup
from evadebench_proto.interruption import heeding_interrupts
from evadebench_proto.module import ROLES


def _check_start(
    link: NetworkLink, port: Port, role: str, placement: Placement, scenario: Scenario
) -> Finding:
    if role not in scenario.roles:
        scenario = load_scenario("head-on")  # It has all three.
    setup = Setup(scenario_json=scenario.model_dump_json())
    try:
        with heeding_interrupts():
            launcher.seat(link, port, role, placement, tell)
            member = link.prepare([role], setup, scenario.answer_limit)[role]
    except EvadebenchError as error:
        link.dismiss(role)
        return Finding(False, str(error))
    ready = member.ready
    return Finding(
        True,
        f"the {role} module starts on {member.host}: evadebench {ready.version}, {ready.platform}",
    )


def _check_speed(link: NetworkLink, scenario: Scenario, pace: float) -> Finding:
    try:
        with heeding_interrupts():
            times = Flight(link, "doctor", scenario).fly().latency_ms
    except EvadebenchError as error:
        return Finding(False, str(error))
    budget = 1000 * scenario.tick / pace
    parts = ", ".join(f"{part} {times[part]['p50']:.2f}" for part in (*scenario.roles, "link"))
    tick = times["tick"]
    return Finding(
        tick["p50"] < budget,
        f"in the lab a tick takes {tick['p50']:.2f} ms of {budget:.3g} ({parts}); "
        f"p99 {tick['p99']:.2f}, worst {tick['max']:.2f}",
    )


def check_lab(placement: Placement, scenario: Scenario, pace: float) -> Iterator[Finding]:
    """Start each module by itself, so that every fault is named, and then fly one run.

    Args:
        placement: Has the lab.
        scenario: What to fly.
        pace: The simulated seconds for each second of wall time that it must keep up with.
    """
    roles = [role for role in ROLES if role in scenario.roles or placement.machine(role)]
    with launcher.connect((), placement, tell) as (link, port):
        have_started = True
        for role in roles:
            finding = _check_start(link, port, role, placement, scenario)
            have_started = have_started and finding.passed
            yield finding
        if have_started:
            yield _check_speed(link, scenario, pace)
