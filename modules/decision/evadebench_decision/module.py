"""The decision module: it holds the engagement and the policy, and flies when the bench says."""

import hashlib
import time
from typing import NoReturn

import numpy as np

from evadebench_configs.errors import BenchError
from evadebench_configs.policy import PolicySource
from evadebench_configs.scenario import scenario_from_json
from evadebench_decision import draws
from evadebench_decision.engagement import DECISION_DUE, OUTCOMES, OVER, PICTURE_NEEDED, Doubles
from evadebench_decision.games import GAMES
from evadebench_decision.policies import as_action, load_policy
from evadebench_decision.user_code import describe_error
from evadebench_proto.bench_pb2 import Envelope, Model, Ready, Setup, WorldState
from evadebench_proto.module import THE_END, Packet

_FIRST = np.zeros(1, np.int64)


class DecisionModule:
    """Flies one run at a time. Its own policy, if it was given one, wins over the scenario's."""

    def __init__(self, policy: PolicySource | None = None) -> None:
        self._source, self._scenario_json = policy, ""

    def prepare(self, setup: Setup) -> Ready:
        """Start a run. Only a new scenario costs more than a few microseconds."""
        seeds = np.array([setup.seed], np.int64)
        if setup.scenario_json != self._scenario_json:
            self._scenario_json = ""
            self._scenario = scenario = scenario_from_json(setup.scenario_json)
            self.engagement = GAMES[scenario.engagement].engagement(scenario)
            self.loaded = load_policy(
                self._source or PolicySource(scenario.policy), self.engagement
            )
            self._observation = self.engagement.observations[0]
            self.engagement.rehearse()
            if self.loaded.is_ours:  # A user's policy sees only real observations.
                self.loaded.build(scenario, np.random.default_rng(0))(self._observation)
            self._scenario_json = setup.scenario_json
        self.engagement.start(_FIRST, seeds)
        generator = np.random.default_rng((setup.seed, draws.POLICY))
        try:
            self.policy = self.loaded.build(self._scenario, generator)
        except (Exception, SystemExit) as error:
            self._blame(f"could not be built: {describe_error(error)}")
        self._digest = hashlib.sha256()
        self._reasons, self._in_control = DECISION_DUE, True
        model = Model(name=self.loaded.name, sha256=self.loaded.sha256)
        return Ready(model=model, layout=self.engagement.layout, device="cpu")

    def step(self, request: Packet) -> Packet:
        """Fly on to the tick asked for, or to one whose picture is needed, or to the end."""
        advance, engagement = request.envelope.advance, self.engagement
        reply = Envelope()
        for command in advance.commands:
            if command.HasField("policy_in_control"):
                self._in_control = command.policy_in_control
            elif not self._reasons & OVER:
                engagement.command(command)
        recognition = advance.recognition if advance.HasField("recognition") else -1.0
        until, times = min(advance.until, THE_END), list[float]()
        while not self._reasons & OVER and engagement.ticks[0] < until:
            action = self._decide(times) if self._reasons & DECISION_DUE else None
            self._reasons = engagement.fly(action, until, recognition)
            if self._reasons & PICTURE_NEEDED:
                break
        engagement.report(reply.world)
        reply.world.policy_s.extend(times)
        if self._reasons & OVER:
            self._end(reply.world)
        return Packet(reply)

    def _decide(self, times: list[float]) -> Doubles | None:
        observation = self._observation.copy()
        started = time.perf_counter()
        try:
            given = self.policy(observation)
        except (Exception, SystemExit) as error:
            self._blame(f"raised {describe_error(error)}")
        times.append(time.perf_counter() - started)
        try:
            action = as_action(given, self.engagement)
        except ValueError as error:
            self._blame(str(error))
        self._digest.update(self.engagement.fingerprint().data)
        self._digest.update(action.data)
        return action if self._in_control else None

    def _blame(self, fault: str) -> NoReturn:
        tick = self.engagement.ticks[0]
        raise BenchError(f'the policy "{self.loaded.name}", at tick {tick}, {fault}') from None

    def _end(self, world: WorldState) -> None:
        digest = self._digest.copy()
        digest.update(self.engagement.fingerprint().data)
        world.ending.outcome = OUTCOMES[int(self.engagement.runs["outcome"][0])]
        world.ending.figures.update(self.engagement.figures(0))
        world.ending.digest = digest.hexdigest()[:32]
