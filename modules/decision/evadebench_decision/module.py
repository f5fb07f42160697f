"""The decision module: it holds the engagement and the policy, and flies when the bench says."""

import math
import time
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.interrupts import raise_if_interrupted
from evadebench_decision import draws, slips
from evadebench_decision.digests import Digest
from evadebench_decision.judging import Judge
from evadebench_decision.policies.loading import LoadedPolicy, as_action, load_policy
from evadebench_decision.policies.python_file import describe_error
from evadebench_decision.policies.sources import PolicySource
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import scenario_from_json
from evadebench_decision.simulation import Doubles, Halt
from evadebench_proto.bench_pb2 import Advance, Envelope, Model, Ready, Setup, Step, WorldState
from evadebench_proto.module import MICROSECONDS, THE_END, Packet

_FIRST = np.zeros(1, np.int64)


class PolicyWatch:
    """Is told when a policy's code runs, so that a hang can be laid at its door. This one rests."""

    def loading(self) -> None:
        """The policy is being loaded, or built for a run."""

    def deciding(self) -> None:
        """The policy is being asked for an action."""

    def resting(self) -> None:
        """No code of the policy runs."""


class DecisionModule:
    """Flies one run at a time. Its own policy, if it was given one, wins over the scenario's."""

    def __init__(
        self,
        policy: PolicySource | None = None,
        watch: PolicyWatch | None = None,
        offers: Sequence[PolicySource] = (),
    ) -> None:
        """Get ready for a first set-up.

        Args:
            policy: The user's, for every run.
            watch: Is told whenever a policy's code runs.
            offers: Policies among which each set-up may choose.
        """
        self._source = policy
        self._offers = offers
        self._watch = watch or PolicyWatch()
        self._begun = ("", 0)  # the scenario's JSON and the offer that the simulation is for
        self._policies: dict[tuple[str, str, int], LoadedPolicy] = {}  # by engagement, name, offer
        self._policy: Any = None  # as it was built for the run under way
        self.loaded: LoadedPolicy | None = None  # the policy of the latest run

    def prepare(self, setup: Setup) -> Ready:
        """Start the run that a `setup` describes. One of the last run's scenario is quick."""
        if (setup.scenario_json, setup.offer) != self._begun:
            self._begun = ("", 0)
            self._begin_scenario(scenario_from_json(setup.scenario_json), setup.offer)
            self._begun = (setup.scenario_json, setup.offer)
        self._simulation.start(_FIRST, np.array([setup.seed], np.int64))
        loaded = self._chosen
        self._watch.loading()
        try:
            self._build(loaded, setup.seed)
        finally:
            self._watch.resting()
        self._digest = Digest()
        self._halt = Halt(is_over=False, decision_due=True, needs_picture=False)
        self._in_control = True
        self._wants_steps = setup.wants_steps
        self._wants_return = setup.wants_return
        self._judge.begin_run(each_step=setup.wants_steps)
        self._judges_steps = setup.wants_steps or (
            setup.wants_return and self._judge.judges_each_step
        )
        self._given_latencies = iter(setup.latencies_s)
        model = Model(name=loaded.name, sha256=loaded.sha256)
        if loaded.file:
            model.imports_sha256 = loaded.file.neighbours_sha256
        return Ready(
            model=model,
            layout=self._engagement.layout,
            device="cpu",
            runtime=loaded.runtime,
            decision_period=self._scenario.seconds_per_decision,
            counts_time=True,
        )

    def _begin_scenario(self, scenario: Scenario, offer: int) -> None:
        """Load the policy, and make a simulation that decides as often as that asks."""
        self._engagement = engagement_of(scenario)
        source = self._source or PolicySource(scenario.policy)
        if offer > len(self._offers):
            raise InputError(f"The decision module was offered no policy number {offer}.")
        if offer:
            source = self._offers[offer - 1]
        self._chosen = self._load(source, offer)
        self._has_latency = scenario.has_latency
        self._scenario = scenario.deciding_every(self._chosen.decision_period)
        self._simulation = slips.new_simulation(self._engagement, self._scenario, 1)
        self._simulation.rehearse(len(self._engagement.actions))
        slips.check_report(self._engagement, self._simulation)
        self._judge = Judge(self._engagement, self._simulation)
        self._series_count = len(self._engagement.layout.series)
        self._observation = self._simulation.observations[0]
        self._ticks = self._simulation.runs["tick"]  # A view, which is quicker to read.
        if not source.is_python:  # Warm it up. A user's code sees only real observations.
            self._chosen.build(self._scenario, np.random.default_rng(0))(self._observation)

    def _load(self, source: PolicySource, offer: int) -> LoadedPolicy:
        key = (self._engagement.name, source.name, offer)
        if key not in self._policies:
            self._watch.loading()
            try:
                self._policies[key] = load_policy(source, self._engagement)
            finally:
                self._watch.resting()
        self.loaded = self._policies[key]
        return self.loaded

    def _build(self, loaded: LoadedPolicy, seed: int) -> None:
        self._name = loaded.name
        self._surroundings = loaded.surroundings
        try:
            self._policy = loaded.build(self._scenario, draws.for_policy(seed))
        except (Exception, SystemExit) as error:
            self._blame(f"could not be built: {describe_error(error)}")

    def step(self, request: Packet) -> Packet:
        """Fly to the tick of a `request`, or to one whose picture is needed, or to the end."""
        advance = request.envelope.advance
        for command in advance.commands:
            if command.HasField("policy_in_control"):
                self._hand_control(command.policy_in_control)
            elif not self._halt.is_over:
                slips.call(self._simulation.command, command)
        reply = Envelope()
        world = reply.world
        try:
            with self._surroundings:
                self._fly(advance, world)
        finally:
            self._watch.resting()
        slips.call(self._simulation.report, world)
        if len(world.series) != self._series_count:
            raise slips.wrong_series(self._engagement, self._simulation, len(world.series))
        if self._has_latency:
            world.missed_decisions = self._simulation.missed_decisions(0)
        if self._wants_steps and (self._halt.decision_due or self._halt.is_over):
            self._report_observation(world.step)
        if self._halt.is_over:
            self._end(world)
        return Packet(reply)

    def _report_observation(self, step: Step) -> None:
        step.observation.extend(self._observation.tolist())
        truth = self._simulation.true_observation()
        if truth is not None:
            step.truth.extend(truth.tolist())

    def _hand_control(self, to_policy: bool) -> None:
        """An action that is on its way when the script takes over never lands."""
        self._in_control = to_policy
        if self._has_latency and not to_policy:
            self._simulation.timings["lands"] = math.inf

    def _fly(self, advance: Advance, world: WorldState) -> None:
        """Fly as far as one message allows, and note each decision's times in the reply."""
        recognition = advance.recognition if advance.HasField("recognition") else None
        until = min(advance.until, THE_END)
        policy_times: list[float] = []
        while not self._halt.is_over and self._ticks[0] < until:
            action = None
            if self._halt.decision_due:
                action = self._decide(policy_times, world)
            is_charged = self._has_latency and action is not None
            if is_charged and self._scenario.measures_latency:
                self._charge(policy_times[-1])
            self._halt = self._simulation.fly(action, until, recognition)
            if is_charged:
                world.charged_s.append(self._simulation.timings["latency"].item(0))
            if self._judges_steps and (self._halt.decision_due or self._halt.is_over):
                reward = self._judge.end_step()
                if self._wants_steps:
                    world.step.reward = reward
            if self._halt.needs_picture:
                break
        world.policy_s.extend(policy_times)

    def _charge(self, seconds: float) -> None:
        """Make the next action's latency the time that it took, unless the set-up gave one."""
        measured = math.ceil(seconds * MICROSECONDS) / MICROSECONDS
        self._simulation.timings["latency_bounds"] = next(self._given_latencies, measured)

    def _decide(self, policy_times: list[float], world: WorldState) -> Doubles | None:
        observation = self._observation.copy()
        self._watch.deciding()
        started = time.perf_counter()
        try:
            given = self._policy(observation)
        except (Exception, SystemExit) as error:
            self._blame(f"raised {describe_error(error)}")
        policy_times.append(time.perf_counter() - started)
        raise_if_interrupted()
        try:
            action = as_action(given, self._engagement)
        except ValueError as error:
            self._blame(str(error))
        self._digest.add(self._simulation.fingerprint())
        self._digest.add(action)
        if self._judges_steps:
            self._judge.begin_step(action)
        if self._wants_steps:
            world.step.action[:] = action.tolist()
        return action if self._in_control else None

    def _blame(self, fault: str) -> NoReturn:
        self._finish()
        tick = self._ticks[0]
        raise BenchError(f'the policy "{self._name}", at tick {tick}, {fault}') from None

    def _finish(self) -> None:
        """Let go of the run's policy, so that any file that it holds is closed."""
        self._policy = None
        if self.loaded and self.loaded.file:
            self.loaded.file.finish()

    def _end(self, world: WorldState) -> None:
        self._finish()
        code = int(self._simulation.runs["outcome"][0])
        world.ending.outcome = self._engagement.outcome(code).name
        world.ending.figures.update(slips.figures_of(self._engagement, self._simulation, 0))
        if self._wants_return:
            if not self._judges_steps:
                self._judge.end_step()  # The whole run, as one.
            world.ending.total_reward = self._judge.total
        world.ending.digest = self._digest.ending_with(self._simulation.fingerprint())
