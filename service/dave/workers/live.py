"""One run of a live camera, from its first frame until its connection breaks."""

import time

import numpy as np

from dave.pipeline.candidates import Spotter
from dave.schema.camera import Fault
from dave.schema.entries import Entry
from dave.tracking.tracker import Tracks
from dave.video.frames import Frame
from dave.workers.vigil import Vigil

_IDLE_REPORT_SECONDS = 20
"""The recorder gives up on a run that is silent for a minute."""
_NO_TRACKS = Tracks(np.zeros(0, np.int64), np.zeros((0, 4)), np.zeros(0), np.zeros(0, bool), {})


class LiveRun:
    """A `Spotter` that is shown only the frames that are of use."""

    def __init__(self, epoch: int, spotter: Spotter, vigil: Vigil, first: Frame) -> None:
        self.epoch, self.spotter, self._vigil = epoch, spotter, vigil
        self.frame, self.tracks = first, _NO_TRACKS
        self.fault: Fault | None = None
        self.error: str | None = None
        self.closed = False
        """The recorder has given up on it, as it does when a process was held up for long."""
        self._reported_at = time.monotonic()
        vigil.reconnected()

    @property
    def blind(self) -> bool:
        return self.fault in ("frozen", "black")

    def see(self, frame: Frame) -> list[Entry]:
        self._vigil.see(frame)
        self.frame, self.tracks, entries = frame, _NO_TRACKS, self._announce(frame.time)
        if not self.blind:
            self.tracks, seen = self.spotter.see(frame)
            entries += seen
        return self._kept_alive(entries)

    def wait(self) -> list[Entry]:
        """Call it while no frame comes."""
        self._vigil.wait()
        return self._kept_alive(self._announce(max(time.time(), self.frame.time)) if self._vigil.trouble else [])

    def _announce(self, now: float) -> list[Entry]:
        trouble, before = self._vigil.trouble, self.fault
        self.fault = trouble.fault if trouble else None
        if self.fault == before:
            return []
        self.spotter.scope = self._vigil.scope()
        self.error = self._vigil.describe(trouble.fault) if trouble else None
        if not trouble:
            return self.spotter.recover(now)
        since = now if before and trouble.fault == "moved" else trouble.since
        return self.spotter.degrade(trouble.fault, self._vigil.describe(trouble.fault), since=since, now=now)

    def _kept_alive(self, entries: list[Entry]) -> list[Entry]:
        if entries or time.monotonic() - self._reported_at > _IDLE_REPORT_SECONDS:
            self._reported_at = time.monotonic()
            return entries or self.spotter.idle()
        return []
