"""The scene as a module: a world state in, the missile's picture out."""

from evadebench_configs.sensor import Sensor, sensor_in
from evadebench_proto.bench_pb2 import Body, Ready, Setup, Vector, WorldState
from evadebench_proto.module import Packet
from evadebench_scene.camera import Camera
from evadebench_scene.renderer import Renderer

_REHEARSAL = WorldState(
    bodies=[
        Body(kind="aircraft", position=Vector(x=900)),
        Body(kind="missile"),
        Body(kind="flare", position=Vector(x=800), brightness=1),
    ],
    boresight=Vector(x=1),
)


class SceneModule:
    """A pure function of the set-up and one message, so it can restart in mid-run."""

    def __init__(self) -> None:
        self._sensor: Sensor | None = None

    def prepare(self, setup: Setup) -> Ready:
        """Build a `setup`'s weather and sensor, and load compiled code before the first tick."""
        sensor = sensor_in(setup.scenario_json)
        self._renderer = Renderer(sensor, setup.seed)
        if self._sensor != sensor:
            self._sensor = sensor
            self._renderer.render(_REHEARSAL.bodies, Camera.of_missile(_REHEARSAL, self._sensor))
        return Ready(device="cpu")

    def step(self, request: Packet) -> Packet:
        """Return the frame that the missile sees of the world state in a `request`."""
        assert self._sensor, "a world state came before any set-up"
        world = request.envelope.world
        camera = Camera.of_missile(world, self._sensor)
        exposure = self._renderer.render(world.bodies, camera, world.tick)
        return Packet.of_frame(world.tick, exposure.pixels, exposure.black, exposure.white)
