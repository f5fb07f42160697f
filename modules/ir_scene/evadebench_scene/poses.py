"""Random scenes for a data set: an engagement's bodies at any range and aspect, and a camera.

A data set depends on the order of the draws here.
"""

import math

import numpy as np

from evadebench_configs.sensor import Sensor
from evadebench_proto.bench_pb2 import Body, Vector
from evadebench_scene.camera import Camera, as_array
from evadebench_scene.radiometry import Doubles

NEAREST_RANGE = 110.0  # [m]
FARTHEST_RANGE = 14_000.0  # [m]
FARTHEST_MISSILE = 1200.0  # [m]; beyond, it is a dot like any other
CROWD_RANGE = 700.0  # [m] at the nearest
FLARE_COUNT_SHARES = (0.4, 0.42, 0.12, 0.06)  # of scenes with none, one, two and three
CENTRED = 0.08  # of the way to the frame's edge, within which the seeker keeps what it chases


def _direction(heading: float, pitch: float) -> Doubles:
    level = math.cos(pitch)
    return np.array((level * math.cos(heading), math.sin(pitch), -level * math.sin(heading)))


def _vector(array: Doubles) -> Vector:
    x, y, z = array
    return Vector(x=x, y=y, z=z)


class _Stage:
    """A camera in a random pose, which draws bodies in front of itself.

    A body's `distance` is its depth [m]. Its `reach` is how far from the frame's centre it may lie,
    with the edges at 1.
    """

    def __init__(self, random: np.random.Generator, sensor: Sensor) -> None:
        self._random = random
        self._heading = random.uniform(-math.pi, math.pi)
        position = random.uniform((-20_000, -500, -20_000), (20_000, 3500, 20_000))
        pitch_deviation = random.choice((0.04, 0.35))
        pitch = np.clip(random.normal(0, pitch_deviation), -1.2, 1.2)
        self.camera = Camera.looking(position, _direction(self._heading, pitch), sensor)

    def happens(self, probability: float) -> bool:
        return self._random.random() < probability

    def distance(self, nearest: float, farthest: float) -> float:
        """Draw a range [m], evenly in the logarithm."""
        return math.exp(self._random.uniform(math.log(nearest), math.log(farthest)))

    def _position(self, distance: float, reach: float) -> Vector:
        camera = self.camera
        up_and_right = self._random.uniform(-reach, reach, 2) * (camera.height, camera.width) / 2
        ray = np.array((1, *up_and_right / camera.focal_length)) @ camera.axes
        return _vector(camera.position + distance * ray)

    def aircraft(self, distance: float, reach: float) -> Body:
        # Pursuit is mostly seen from ahead or behind, where an aircraft shows the least.
        away_or_toward = self._random.choice((0, math.pi))
        aspect_deviation = self._random.choice((0.2, 1.0))
        aspect = away_or_toward + self._random.normal(0, aspect_deviation)
        velocity = self._random.uniform(150, 420) * _direction(self._heading + aspect, 0)
        position = self._position(distance, reach)
        bank = self._random.uniform(-1.2, 1.2)
        return Body(kind="aircraft", position=position, velocity=_vector(velocity), bank=bank)

    def flare(self, aircraft: Body, distance: float, reach: float) -> Body:
        position = self._position(distance * self._random.uniform(0.85, 1.15), reach)
        velocity = _vector(as_array(aircraft.velocity) + self._random.normal(0, 20, 3))
        age = self._random.uniform(0.05, 3)
        brightness = min(self._random.uniform(0.02, 4), 1)
        return Body(
            kind="flare", position=position, velocity=velocity, age=age, brightness=brightness
        )

    def missile(self, distance: float) -> Body:
        heading = self._random.uniform(-math.pi, math.pi)
        pitch = self._random.uniform(-0.6, 0.6)
        velocity = _vector(500 * _direction(heading, pitch))
        return Body(kind="missile", position=self._position(distance, 1.0), velocity=velocity)

    def bystander(self, number: int) -> Body:
        """Draw one of a crowd, of which every third is a missile."""
        if number % 3 == 2:
            return self.missile(self.distance(CROWD_RANGE / 3, FARTHEST_MISSILE))
        return self.aircraft(self.distance(CROWD_RANGE, FARTHEST_RANGE / 1.4), reach=1.02)


def random_scene(
    random: np.random.Generator, sensor: Sensor, crowd: int = 0
) -> tuple[list[Body], Camera]:
    """Return some bodies, and a camera that looks at them.

    Args:
        random: Draws the scene.
        sensor: The camera's.
        crowd: How many more aircraft and missiles to add, unless the scene is a close-up.
    """
    stage = _Stage(random, sensor)
    flare_count = random.choice(len(FLARE_COUNT_SHARES), p=FLARE_COUNT_SHARES)
    farthest = FARTHEST_RANGE
    if flare_count > 0 and stage.happens(0.7):
        farthest /= 2
    distance = stage.distance(NEAREST_RANGE, farthest)
    aircraft = stage.aircraft(distance, reach=CENTRED if stage.happens(0.3) else 1.05)
    bodies = []
    if stage.happens(0.88):
        bodies.append(aircraft)
    for number in range(flare_count):
        is_chased = number == 0 and stage.happens(0.35)
        bodies.append(stage.flare(aircraft, distance, reach=CENTRED if is_chased else 1.1))
    if stage.happens(0.25):
        bodies.append(stage.missile(stage.distance(NEAREST_RANGE, FARTHEST_MISSILE)))
    if distance > CROWD_RANGE / 2:
        bodies.extend(stage.bystander(number) for number in range(crowd))
    return bodies, stage.camera
