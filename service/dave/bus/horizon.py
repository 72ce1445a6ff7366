"""Telling that something will never come, from queues that are never empty."""

import time
from collections.abc import Callable

from dave.bus.bus import Bus
from dave.bus.queue import Place, place_of


class Horizon:
    """For the reader of the observations. It follows a mark through both queues, and then the next."""

    def __init__(self, bus: Bus, clock: Callable[[], float] = time.monotonic) -> None:
        self.time = float("-inf")
        """All that was in either queue at this time has been read."""
        self._candidates, self._observations, self._clock = bus.candidates, bus.observations, clock
        self._marked_at: float | None = None
        self._mark: Place = ()
        self._scored = False

    def advance(self) -> None:
        if self._marked_at is None:
            self._marked_at, self._scored = self._clock(), False
            self._mark = ends[1] if (ends := self._candidates.ends()) else ()
        if not self._scored:
            if (ends := self._candidates.ends()) and ends[0] <= self._mark:
                return
            self._mark, self._scored = ends[1] if (ends := self._observations.ends()) else (), True
        if place_of(self._observations.read_to) >= self._mark:
            self.time, self._marked_at = self._marked_at, None
