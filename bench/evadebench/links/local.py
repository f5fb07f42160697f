"""Modules as objects in this process."""

import math
import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evadebench.links.link import Link, unless_failed
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile, check_device
from evadebench_configs.support.outputs import PathLike
from evadebench_decision.policies.sources import PolicyLike, PolicySource, find_policy
from evadebench_proto.bench_pb2 import Envelope, Setup
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import Module, Packet, answer


class LocalLink(Link):
    """Calls the modules directly. A call cannot be abandoned, so deadlines do not apply.

    Args:
        policy: For the decision module, in place of the scenario's.
        detector: In place of the shipped one.
        device: Where the detector runs: "auto", "cpu" or "cuda".
        shared: A scene and a detector, by role, for several links that take turns by the run. This
            link adds those that it builds.
    """

    def __init__(
        self,
        policy: PolicySource | None = None,
        detector: ModelFile | None = None,
        device: str = "auto",
        shared: dict[str, Module] | None = None,
    ) -> None:
        self._policy = policy
        self._detector = detector
        self._device = device
        self._shared = {} if shared is None else shared
        self.modules: dict[str, Module] = {}

    def build(self, role: str) -> Module:
        """Return a new module for one role, importing none of the others."""
        if role == "decision":
            from evadebench_decision.module import DecisionModule

            return DecisionModule(self._policy)
        if role == "scene":
            from evadebench_scene.module import SceneModule

            return SceneModule()
        from evadebench_detector.module import DetectorModule

        return DetectorModule(self._detector, self._device)

    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        members = {}
        for role in roles:
            if role not in self.modules:
                self.modules[role] = self._shared.get(role) or self.build(role)
                if role != "decision":
                    self._shared[role] = self.modules[role]
            ready = self.request(role, Packet(Envelope(setup=setup))).envelope.ready
            members[role] = Member(host=socket.gethostname(), pid=os.getpid(), ready=ready)
        return members

    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet:
        return unless_failed(f"The {role} module", answer(self.modules[role], packet))


@dataclass(frozen=True)
class Models:
    """The user's own policy and detector, as they were given.

    Attributes:
        policy: As `run` takes it; None is the scenario's.
        detector: An ONNX file; None is the shipped detector.
        device: Where the detector runs: "auto", "cpu" or "cuda".
    """

    policy: PolicyLike | None = None
    detector: PathLike | None = None
    device: str = "auto"

    def check(self, scenario: Scenario) -> None:
        """Refuse a detector, or a device for one, that this scenario would not use."""
        check_device(self.device)
        if (self.detector or self.device == "cuda") and not scenario.uses_images:
            raise InputError('Only a scenario with seeker = "image" runs a detector.')

    def find_policy(self) -> PolicySource | None:
        """Return where the user's policy comes from, if they gave one."""
        if self.policy is None:
            return None
        return find_policy(self.policy)

    def read_detector(self) -> ModelFile | None:
        """Return the user's detector, if they gave one."""
        if not self.detector:
            return None
        return ModelFile.read(self.detector)

    def local_link(self) -> LocalLink:
        """Return a link to modules in this process."""
        return LocalLink(self.find_policy(), self.read_detector(), self.device)

    def files(self) -> list[Path]:
        """Return the files that the models are read from."""
        files: list[Path] = []
        if self.policy is not None:
            files += find_policy(self.policy).files()
        if self.detector:
            files += ModelFile.read(self.detector).paths
        return files

    def options(self, role: str) -> list[str]:
        """Return those that belong to the module of a `role`, as its command line takes them."""
        options = []
        if role == "decision" and self.policy and not callable(self.policy):
            options.append(f"--policy={os.fspath(self.policy)}")
        if role == "detector" and self.detector:
            options.append(f"--detector={os.fspath(self.detector)}")
        if role == "detector" and self.device != "auto":
            options.append(f"--device={self.device}")
        return options

    def split_shipped(self) -> tuple[str | None, Models]:
        """Return any policy that a scenario can name, and the models without it.

        In the scenario, the name reaches a standing decision module too.
        """
        source = self.find_policy()
        if source and source.is_shipped and not source.sha256:
            return source.name, replace(self, policy=None)
        return None, self
