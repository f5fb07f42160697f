"""The detector as a module: a frame in, boxes and the recognition probability out."""

from evadebench_configs.errors import InputError
from evadebench_configs.flares import FlareScenario
from evadebench_configs.models import ModelFile, this_runtime
from evadebench_configs.scenario import scenario_from_json
from evadebench_detector import shipped_detector
from evadebench_detector.inference import Detector
from evadebench_proto.bench_pb2 import Envelope, Model, Ready, Setup
from evadebench_proto.module import Packet


class DetectorModule:
    """A pure function of one frame, so it can restart in mid-run."""

    def __init__(self, model: ModelFile | None = None, device: str = "auto") -> None:
        self._model, self._device = model or shipped_detector(), device
        self._size = (0, 0)

    def prepare(self, setup: Setup) -> Ready:
        """Open the model for the run's frame size, which is all that it is told."""
        scenario = scenario_from_json(setup.scenario_json)
        if not isinstance(scenario, FlareScenario):
            raise InputError(f'The "{scenario.engagement}" engagement has no detector.')
        size = (scenario.sensor.width, scenario.sensor.height)
        if size != self._size:
            self._detector, self._size = Detector(self._model, *size, self._device), size
        model = Model(name=self._model.name, sha256=self._model.sha256)
        return Ready(model=model, device=self._detector.device, runtime=this_runtime())

    def step(self, request: Packet) -> Packet:
        """Recognise one frame."""
        assert request.pixels is not None
        recognition = self._detector.recognise(request.pixels)
        recognition.tick = request.envelope.frame.tick
        return Packet(Envelope(recognition=recognition))
