"""Many files read as one recording."""

import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from dave.video.errors import SourceError
from dave.video.frames import Frame
from dave.video.schedule import Clip
from dave.video.source import open_source
from dave_models.engines.base import Device

_REPEAT_SECONDS = 5.0
"""An export begins at a keyframe, so it may repeat this much of the file before, whatever its name says."""


@dataclass(frozen=True, slots=True)
class Fault:
    index: int
    text: str
    exhausted: bool
    """All that it holds was read, so that another try would give no more."""


@dataclass(frozen=True, slots=True)
class Place:
    """How a file was entered. It is all that is needed to read on from there."""

    index: int = 0
    start: float | None = None
    """Settled at the file's first frame."""
    first_number: int = 0
    not_before: float = -inf
    """Earlier frames were in the file before."""
    faults: tuple[Fault, ...] = ()


def _signature(frame: Frame) -> int:
    return zlib.crc32(frame.picture.y[::8, ::8].tobytes())


class Reel:
    """Frames' numbers and times rise from file to file. A file that cannot be read leaves a gap, and a fault."""

    def __init__(
        self, clips: Sequence[Clip], on_fault: Callable[[str], None], *, threads: int = 1, device: Device = "cpu"
    ) -> None:
        self._clips, self._on_fault, self._threads, self._device = clips, on_fault, threads, device
        self.end = Place()
        """Past the last file, once all are read."""

    def frames(self, place: Place) -> Iterator[tuple[Place, Frame]]:
        """From the start of `place`'s file on."""
        tail: deque[tuple[int, float]] = deque()
        end = -inf
        while place.index < len(self._clips):
            clip, number, not_before = self._clips[place.index], place.first_number, place.not_before
            try:
                with open_source(str(clip.path), threads=self._threads, device=self._device) as source:
                    recording = source.recording
                    assert recording
                    recording.start, period = 0, 1 / recording.fps
                    for frame in source:
                        signature = _signature(frame)
                        if (start := place.start) is None:
                            start = clip.start_after(end) if end > -inf else clip.start
                            repeats = [time for seen, time in tail if seen == signature]
                            start = repeats[-1] if repeats and abs(start - repeats[-1]) < _REPEAT_SECONDS else start
                            place = replace(place, start=start)
                        if (time := start + frame.time) >= place.not_before:
                            yield place, Frame(number, time, frame.picture)
                            number, not_before, end = number + 1, time + period / 2, time + period
                            _remember(tail, signature, time, is_first=not frame.number)
                    faults = [Fault(place.index, f"{clip.path}: {recording.damage}", True)] if recording.damage else []
            except SourceError as error:
                faults = [Fault(place.index, str(error), False)]
            for fault in faults:
                self._on_fault(fault.text)
                end = end if end > clip.end - 1 else -inf
            place = Place(place.index + 1, None, number, not_before, (*place.faults, *faults))
        self.end = place


def _remember(tail: deque[tuple[int, float]], signature: int, time: float, *, is_first: bool) -> None:
    if not is_first:  # Or a short file's copy would pass for its continuation.
        tail.append((signature, time))
    while tail and time - tail[0][1] > _REPEAT_SECONDS:
        tail.popleft()
