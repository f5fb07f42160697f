"""A campaign on the hardware: one run after another, through modules at the bench's port."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Self

from evadebench.campaigns.engines import GO_ON, Engine
from evadebench.campaigns.entrants import Entrant
from evadebench.campaigns.flown import Again, Batch, Flown, fly_run, this_maker
from evadebench.campaigns.identity import BadPolicy, Identity, models_of, refuse_other_models
from evadebench.campaigns.plan import Cell, Plan
from evadebench.core.flight import Flight
from evadebench.core.opponent import name_opponent
from evadebench.links import launcher
from evadebench.links.link import ModuleLost, OtherVersion
from evadebench.links.placement import Placement
from evadebench.links.recovery import PolicyStopped, outlasting_losses
from evadebench.progress import tell
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError, EvadebenchError, InputError, printable
from evadebench_configs.support.models import ModelFile
from evadebench_decision.policies.loading import load_policy
from evadebench_decision.policies.sources import PolicySource
from evadebench_decision.registry import engagement_of
from evadebench_proto.bench_pb2 import Model
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import ROLES


def _as_offered(entrant: Entrant) -> str:
    """Return what `--policy` calls an entrant, or nothing if a scenario can name it."""
    source = entrant.source
    if source.make:
        raise InputError(
            f'The policy "{source.name}" is an object in this process. For modules that are '
            "processes of their own, put it in a file, and give it as FILE.py:NAME."
        )
    if source.file:
        return entrant.typed
    return f"{source.name}@{source.sha256}" if source.sha256 else ""


def _own_entrant(model: Model, scenario: Scenario) -> Entrant:
    """Return the policy that a standing module says is its own, of which it gives no file."""
    name = printable(model.name) or "unnamed"
    if name in engagement_of(scenario).policies:
        return Entrant(name, PolicySource(name), typed="")
    _, _, attribute = name.partition(".py:")
    file = ModelFile(name, b"", sha256=model.sha256)
    return Entrant(name, PolicySource(name, file, attribute), typed="")


class Hardware:
    """Stands in for both `Inspector` and a campaign's workers. No policy runs in this process.

    Args:
        placement: Where the modules are, and any detector of the user's.
        pace: Simulated seconds for each second of wall time; None is as fast as it can.
        is_policy_given: Whether the user named the policies, and did not leave it to scenarios.
    """

    def __init__(self, placement: Placement, pace: float | None, is_policy_given: bool) -> None:
        self._placement = placement
        self._pace = pace
        self._is_policy_given = is_policy_given
        self._is_standing = placement.is_standing("decision")
        self._stack = ExitStack()
        self._offers: dict[tuple[object, ...], int] = {}  # by a policy's key; 0 if it is not one
        self._known: dict[tuple[object, ...], Flight | str] = {}  # a set-up, or why it failed
        self._labels: list[str] = []
        self._platforms: dict[str, None] = {}

    def begin(self, scenarios: Sequence[Scenario], entrants: Sequence[Entrant]) -> None:
        """Start the modules that some `scenarios` need, and offer them the `entrants`."""
        offers: list[str] = []
        for entrant in entrants:
            typed = _as_offered(entrant)
            if self._is_standing and entrant.source.is_shipped:
                typed = ""  # It goes by its name, and its hash is checked.
            if typed and typed not in offers:
                offers.append(typed)
            self._offers[entrant.source.key] = offers.index(typed) + 1 if typed else 0
        self._labels = list(dict.fromkeys(entrant.label for entrant in entrants))
        roles = [role for role in ROLES if any(role in one.roles for one in scenarios)]
        placement = replace(self._placement, offers=offers)
        self._link, _ = self._stack.enter_context(launcher.connect(roles, placement, tell))

    def _set_up(
        self, scenario: Scenario, source: PolicySource, seed: int, latencies: Sequence[float] = ()
    ) -> Flight:
        if source.is_shipped:
            scenario = scenario.model_copy(update={"policy": source.name})
        offer = self._offers.get(source.key, 0)
        return Flight(
            self._link,
            "campaign",
            scenario,
            seed,
            latencies_s=latencies,
            offer=offer,
            wants_return=True,
        )

    def _try_set_up(self, scenario: Scenario, source: PolicySource) -> Flight | str:
        """Return a flight that says what the modules run, or how the policy stopped its own."""
        kind = (scenario.engagement, scenario.roles, scenario.counts_time)
        key = (*kind, scenario.tick, scenario.seconds_per_decision, *source.key)
        if key not in self._known:
            set_up = partial(self._set_up, scenario, source, scenario.seed)
            try:
                self._known[key] = outlasting_losses(self._link, set_up, source.is_python, tell)
            except PolicyStopped as stop:
                self._known[key] = f'While the policy "{source.name}" was loaded: {stop}'
            except OtherVersion:
                raise
            except InputError as error:
                raise BadPolicy(str(error)) from None
        return self._known[key]

    def _can_be_late(self, scenario: Scenario) -> bool:
        """Return whether a late tick changes a run."""
        return bool(self._pace) and scenario.on_deadline != "wait"

    def _timed_on(self, scenario: Scenario, members: Mapping[str, Member]) -> str:
        if not (scenario.measures_latency or self._can_be_late(scenario)):
            return ""
        parts = []
        for role in scenario.roles:
            if machine := self._placement.machine(role):  # A container's own name does not last.
                parts.append(f"{role} on {machine.place}")
            elif self._placement.is_standing(role) and role in members:
                parts.append(f"{role} on {members[role].host}")
            else:
                parts.append(f"{role} here")
        if self._pace:
            parts.append(f"pace {self._pace:g}")
        return ", ".join(parts)

    def _options(self, scenario: Scenario, has_own_models: bool) -> tuple[str, ...]:
        """A run flies the same anywhere, but for its pace or a standing module's own models."""
        if self._can_be_late(scenario):
            return ("--pace", f"{self._pace:g}", *self._placement.as_options(scenario.roles))
        return self._placement.as_options(scenario.roles) if has_own_models else ()

    def _has_own_opponent(self, scenario: Scenario, flight: Flight) -> bool:
        """Return whether a standing module makes the opponent another than the scenario's."""
        return bool(self._placement.remote) and flight.header.opponent != name_opponent(
            scenario, {}
        )

    def identify(self, scenario: Scenario, entrant: Entrant) -> tuple[Entrant, Identity]:
        """Return what really flies for an `entrant` in a `scenario`, as the modules tell it."""
        source = entrant.source
        shipped = load_policy(source, engagement_of(scenario)) if source.is_shipped else None
        flight = self._try_set_up(scenario, source)
        if isinstance(flight, str):
            assert source.file
            models = models_of(scenario, {}) | {"policy_sha256": source.file.sha256}
            return entrant, Identity(models, fault=flight, timed_on=self._timed_on(scenario, {}))
        self._platforms |= dict.fromkeys(ready.platform for ready in flight.modules.values())
        ready = flight.modules["decision"]
        identity = Identity(
            models_of(scenario, flight.modules),
            ready.model.imports_sha256,
            decision_period=ready.decision_period or None,
            timed_on=self._timed_on(scenario, flight.header.modules),
            options=self._options(scenario, self._has_own_opponent(scenario, flight)),
        )
        if not shipped:
            return entrant, identity
        if self._is_standing and (override := flight.override_note(source.name)):
            if self._is_policy_given and len(self._labels) > 1:
                raise InputError(f"{override} To compare policies, start it without --policy.")
            note = override if self._is_policy_given else ""
            return _own_entrant(ready.model, scenario), identity._replace(
                note=note, options=self._options(scenario, has_own_models=True)
            )
        if ready.model.sha256 != shipped.sha256:
            raise InputError(
                f'The decision module has another model under the name "{source.name}". Install '
                "the same version on every machine."
            )
        if shipped.name != source.name:
            identity = identity._replace(retired_as=shipped.name)
        return entrant, identity

    @contextmanager
    def engine(self, plan: Plan) -> Iterator[Engine]:
        """Fly a `plan` that was made with this."""
        yield Engine(lambda *work: partial(self._fly, plan, *work), lambda: 1, flies_fleets=False)

    def _fly(self, plan: Plan, numbers: Sequence[int], again: Again) -> Batch:
        started = time.perf_counter()
        runs = []
        for number in numbers:
            cell, run = plan.locate(number)
            once = partial(self._fly_once, cell, cell.seed + run, again.get(number))
            try:
                runs.append(outlasting_losses(self._link, once, not cell.policy.is_shipped, tell))
            except PolicyStopped as stop:
                error = f'With the policy "{cell.policy.name}", on seed {cell.seed + run}: {stop}'
                runs.append(Flown.failure(error, stopped=True))
            except ModuleLost as loss:
                raise BenchError(f"{loss} {GO_ON}") from None
        maker = this_maker()
        if platforms := sorted(filter(None, self._platforms)):
            maker["platform"] = " and ".join(platforms)
        return Batch(runs, time.perf_counter() - started, maker)

    def _fly_once(self, cell: Cell, seed: int, latencies: Sequence[float] | None) -> Flown:
        """Fly a run; or with any `latencies` that were measured in it, only check a saved one."""
        try:
            flight = self._set_up(cell.scenario, cell.policy, seed, latencies or ())
        except ModuleLost:
            raise
        except EvadebenchError as error:
            return Flown.failure(str(error))
        imports_sha256 = flight.modules["decision"].model.imports_sha256
        own = models_of(cell.scenario, flight.modules) | {"imports_sha256": imports_sha256}
        wanted = cell.identity.models | {"imports_sha256": cell.identity.imports_sha256}
        refuse_other_models("A module", own, wanted, f"Start it as it was. {GO_ON}")
        if latencies is not None:
            return fly_run(flight, is_timed=False)
        return fly_run(flight, is_timed=True, pace=self._pace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
