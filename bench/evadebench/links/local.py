"""Modules as objects in this process."""

import math
import os
import socket
from collections.abc import Sequence

from evadebench.links.link import Link, unless_failed
from evadebench_configs.models import ModelFile
from evadebench_configs.policy import PolicySource
from evadebench_proto.bench_pb2 import Envelope, Setup
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import Module, Packet, answer


def build_module(
    role: str,
    policy: PolicySource | None = None,
    detector: ModelFile | None = None,
    device: str = "auto",
) -> Module:
    """Return one role's module, importing none of the others."""
    if role == "decision":
        from evadebench_decision.module import DecisionModule

        return DecisionModule(policy)
    if role == "scene":
        from evadebench_scene.module import SceneModule

        return SceneModule()
    from evadebench_detector.module import DetectorModule

    return DetectorModule(detector, device)


class LocalLink(Link):
    """Calls the modules directly. A call cannot be abandoned, so deadlines do not apply."""

    def __init__(
        self,
        policy: PolicySource | None = None,
        detector: ModelFile | None = None,
        device: str = "auto",
    ) -> None:
        self._models = (policy, detector, device)
        self.modules: dict[str, Module] = {}

    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        members = {}
        for role in roles:
            if role not in self.modules:
                self.modules[role] = build_module(role, *self._models)
            ready = self.request(role, Packet(Envelope(setup=setup))).envelope.ready
            members[role] = Member(host=socket.gethostname(), pid=os.getpid(), ready=ready)
        return members

    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet:
        return unless_failed(f"The {role} module", answer(self.modules[role], packet))
