def policy(observation):
    release = observation[0] < 1200 and observation[7] > 0.55
    return [0, -1, 0, 1 if release else -1]
