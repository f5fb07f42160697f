"""evadebench run orbit --policy examples/orbit_policy.py:Policy"""


class Policy:
    """The target flees one way, drawn for each run. The defender steers at the interceptor."""

    def __init__(self, random):
        self.side = random.choice([-1.0, 1.0])

    def __call__(self, observation):
        x, y, velocity, _ = observation[1:].reshape(4, 3)  # target, defender, interceptor
        to_go = (x[2] - x[1]) / 5000
        miss = y[2] - y[1] + (velocity[2] - velocity[1]) * to_go
        return [self.side if to_go < 1.5 else 0.0, miss]
