"""The whole engagement as an infrared camera beside and above it would see it."""

from evadebench_configs.sensor import Sensor
from evadebench_proto.bench_pb2 import WorldState
from evadebench_proto.module import Packet


class Observer:
    """Renders one run from outside. The scene module is slow to import, so it waits until used."""

    def __init__(self, camera: Sensor, seed: int, **size: int) -> None:
        """Get ready for a run.

        Args:
            camera: The pursuer's. The observer shares only its band.
            seed: The run's, which decides the background.
            size: The picture's `width` and `height` [pixels], if not the default sensor's.
        """
        from evadebench_scene.renderer import Renderer

        self._sensor = Sensor.model_validate({"band": camera.band, **size})
        self._renderer = Renderer(self._sensor, seed)

    def frame(self, world: WorldState) -> Packet | None:
        """Return the picture of a `world`; none if it has no pursuer, whose side to stand on."""
        from evadebench_scene.camera import Camera

        if len(world.bodies) < 2:
            return None
        camera = Camera.of_observer(world, self._sensor)
        exposure = self._renderer.render(world.bodies, camera, world.tick)
        return Packet.of_frame(world.tick, exposure.pixels, exposure.black, exposure.white)
