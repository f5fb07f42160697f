"""Gymnasium environments whose seeker sees real frames."""

from typing import Any

import gymnasium

from evadebench.links.local import LocalLink, Models
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import PathLike
from evadebench_decision.environments import Scenarios, list_scenarios
from evadebench_decision.registry import environment_id
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.bench_pb2 import Envelope, Setup, WorldState
from evadebench_proto.module import Packet


class ImageLoop:
    """The scene and the detector, as a function from a run's seed and its world to `p`.

    Args:
        scenario: Gives the sensor.
        detector: An ONNX file, in place of the shipped detector.
    """

    def __init__(self, scenario: Scenario, detector: PathLike | None = None) -> None:
        self._scenario = scenario
        self._detector: ModelFile | None = None
        if detector:
            self._detector = ModelFile.read(detector)
        self._connect()

    def __deepcopy__(self, memo: object) -> ImageLoop:
        return self  # Gymnasium copies an environment's arguments, and this keeps nothing of a run.

    def __getstate__(self) -> tuple[Scenario, ModelFile | None]:
        """Pickle the detector's bytes, since its session cannot be, and its file may change."""
        return self._scenario, self._detector

    def __setstate__(self, state: tuple[Scenario, ModelFile | None]) -> None:
        self._scenario, self._detector = state
        self._connect()

    def _connect(self) -> None:
        self._link = LocalLink(detector=self._detector)
        self._setup = Setup(scenario_json=self._scenario.model_dump_json())
        self._prepare()

    def _prepare(self) -> None:
        self._link.prepare(("scene", "detector"), self._setup, self._scenario.answer_limit)

    def __call__(self, seed: int, world: WorldState) -> float:
        """Return the probability that the detector gives the aircraft in one tick's frame.

        Args:
            seed: The run's, which keys the frame's noise.
            world: The state at that tick.
        """
        if seed != self._setup.seed:
            self._setup.seed = seed
            self._prepare()
        frame = self._link.request("scene", Packet(Envelope(world=world)))
        return self._link.request("detector", frame).envelope.recognition.probability


def make_env(
    scenario: Scenarios = "head-on",
    *,
    settings: dict[str, object] | None = None,
    detector: PathLike | None = None,
    num_envs: int | None = None,
    image_loop: bool = True,
    **options: Any,
) -> Any:
    """Return a scenario's Gymnasium environment, with the image loop if its seeker is "image".

    Args:
        scenario: A shipped name, a file or a scenario, without events; or a list of those.
        settings: Changes to it, by dotted key.
        detector: An ONNX file, in place of the shipped detector.
        num_envs: If given, return a vector environment of so many runs.
        image_loop: Whether to keep it. If not, the fitted seeker stands in.
        **options: For `gymnasium.make` or `gymnasium.make_vec`, such as `reward`.
    """
    resolved = [load_scenario(source, settings) for source in list_scenarios(scenario)]
    if not image_loop:
        resolved = [one.without_images() for one in resolved]
    with_images = [one for one in resolved if one.uses_images]
    Models(detector=detector).check((with_images or resolved)[0])
    if any(one.camera != with_images[0].camera for one in with_images):
        raise InputError("The scenarios of one environment must have one [sensor].")
    if with_images:
        options["recogniser"] = ImageLoop(with_images[0], detector)
    name = environment_id(resolved[0].engagement)
    options["scenario"] = resolved[0] if len(resolved) == 1 else resolved
    if num_envs is None:
        return gymnasium.make(name, **options)
    return gymnasium.make_vec(name, num_envs, **options)
