"""The detector as a module: a frame in, boxes and the recognition probability out."""

from evadebench_configs.sensor import sensor_in
from evadebench_configs.support.models import ModelFile, this_runtime
from evadebench_detector import shipped_detector
from evadebench_detector.inference import Detector
from evadebench_proto.bench_pb2 import Envelope, Model, Ready, Setup
from evadebench_proto.module import Packet


class DetectorModule:
    """A pure function of one frame, so it can restart in mid-run."""

    def __init__(self, model: ModelFile | None = None, device: str = "auto") -> None:
        """Serve a `model`, or else the shipped one, on a `device`: "cpu", "cuda" or "auto"."""
        self._model = model or shipped_detector()
        self._device = device
        self._detector: Detector | None = None

    def prepare(self, setup: Setup) -> Ready:
        """Open the model for the frame size in a run's `setup`, which is all that it reads."""
        sensor = sensor_in(setup.scenario_json)
        if self._detector is None:
            self._detector = Detector(self._model, sensor.width, sensor.height, self._device)
        self._detector.prepare(sensor.width, sensor.height)
        model = Model(name=self._model.name, sha256=self._model.sha256)
        return Ready(model=model, device=self._detector.device, runtime=this_runtime())

    def step(self, request: Packet) -> Packet:
        """Recognise the frame in a `request`."""
        assert self._detector is not None
        assert request.pixels is not None
        recognition = self._detector.recognise(request.pixels)
        recognition.tick = request.envelope.frame.tick
        return Packet(Envelope(recognition=recognition))
