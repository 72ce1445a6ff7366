"""A camera's way into the queue, which rides out an outage of Redis."""

import time
from collections import deque
from collections.abc import Iterable
from itertools import islice

from dave.bus.bus import Bus
from dave.schema.entries import Entry

MAX_BYTES = 8 * 2**20
"""About 500 entries, which is some minutes of a busy road."""
_BATCH = 32


class Outbox:
    """Sends entries in order, and keeps those that Redis has not taken. One thread may use it.

    Sending raises `LeaseLostError` once the camera is another worker's, and never `BusError`.
    """

    def __init__(self, bus: Bus, camera: str, *, max_bytes: int = MAX_BYTES) -> None:
        self._bus, self._camera, self._max_bytes = bus, camera, max_bytes
        self._waiting: deque[str] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def full(self) -> bool:
        """Analyse no frame while it is. It refuses nothing, so that a run can always be ended."""
        return self._bytes >= self._max_bytes

    def put(self, entries: Iterable[Entry] = ()) -> None:
        """Call it at every frame, analysed or not. With nothing to send it costs nothing."""
        for entry in entries:
            self._waiting.append(body := entry.model_dump_json())
            self._bytes += len(body)
        # A batch whose reply was lost is sent again, and the recorder passes over the copies.
        while (batch := list(islice(self._waiting, _BATCH))) and self._bus.offer(self._camera, batch):
            self._bytes -= sum(len(self._waiting.popleft()) for _ in batch)

    def drain(self, seconds: float) -> bool:
        """Keeps trying for that long at most. Returns whether all has been sent."""
        deadline = time.monotonic() + seconds
        self.put()
        while self._waiting and time.monotonic() < deadline:
            time.sleep(0.05)
            self.put()
        return not self._waiting
