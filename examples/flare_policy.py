"""evadebench run head-on --policy examples/flare_policy.py:policy"""


def policy(observation):
    """In the last 2.5 s, drop a flare downward every 0.6 s."""
    distance, _, _, range_rate, _, _, _, time_since_release = observation
    release = distance < -2.5 * range_rate and time_since_release > 0.55
    return [0.0, -1.0, 0.0, 1.0 if release else -1.0]
