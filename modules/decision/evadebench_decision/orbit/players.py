"""The three players of the spacecraft game, and how near they must come."""

PLAYERS = ("target", "defender", "interceptor")
TARGET = 0
DEFENDER = 1
INTERCEPTOR = 2

KILL_DISTANCE = 0.15  # [m] within which the defender destroys the interceptor
HIT_DISTANCE = 0.5  # [m] within which the interceptor hits the target
