"""Gymnasium environments whose seeker sees real frames."""

from typing import Any

import gymnasium

import evadebench_decision  # noqa: F401 (It registers the environments.)
from evadebench.links.local import Models
from evadebench_configs.outputs import PathLike
from evadebench_configs.scenario import Scenario, ScenarioSource, load_scenario
from evadebench_proto.bench_pb2 import Envelope, Setup, WorldState
from evadebench_proto.module import Packet


class ImageLoop:
    """The scene and the detector, as a function from a run's seed and its world to `p`."""

    def __init__(self, scenario: Scenario, detector: PathLike | None = None) -> None:
        self._link, self._scenario = Models(detector=detector).local_link(), scenario
        self._setup = Setup(scenario_json=scenario.model_dump_json())
        self._prepare()

    def __deepcopy__(self, memo: object) -> "ImageLoop":
        return self  # Gymnasium copies an environment's arguments, and this keeps nothing of a run.

    def _prepare(self) -> None:
        self._link.prepare(("scene", "detector"), self._setup, self._scenario.answer_limit)

    def __call__(self, seed: int, world: WorldState) -> float:
        if seed != self._setup.seed:
            self._setup.seed = seed
            self._prepare()
        frame = self._link.request("scene", Packet(Envelope(world=world)))
        return self._link.request("detector", frame).envelope.recognition.probability


def make_env(
    scenario: ScenarioSource = "head-on",
    *,
    settings: dict[str, object] | None = None,
    detector: PathLike | None = None,
    **options: Any,
) -> gymnasium.Env[Any, Any]:
    """Return a scenario's environment, with the image loop if its seeker is "image"."""
    resolved = load_scenario(scenario, settings)
    if resolved.uses_images:
        options["recogniser"] = ImageLoop(resolved, detector)
    name = f"evadebench/{resolved.engagement.capitalize()}-v0"
    return gymnasium.spec(name).make(scenario=resolved, **options)
