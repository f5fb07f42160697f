"""The clock by which the bench judges how long a peer has been silent."""

import time

STALL = 0.3  # [s]; a bench that listens reads its clock more often than this


class ListeningClock:
    """Wall time, less the stalls in which the bench was not listening.

    While the bench is suspended, or waits for its disk, a peer's answer lies unread. That time
    says nothing about the peer.
    """

    def __init__(self) -> None:
        self._listened = 0.0
        self._last_reading = time.perf_counter()

    def now(self) -> float:
        """Return the time [s] for which the bench has listened."""
        reading = time.perf_counter()
        if reading - self._last_reading < STALL:
            self._listened += reading - self._last_reading
        self._last_reading = reading
        return self._listened
