"""Short bursts of frames, spread over a file or over a time of watching a camera."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from dave.video.errors import CameraAuthError, NotVideoError, SourceError
from dave.video.file import FileSource
from dave.video.frames import Frame
from dave.video.reception import Reception
from dave.video.source import open_source
from dave_models.planes import Planes

BURSTS = 180
"""Half as many again as are kept, so that there is a choice."""
_FRAMES, _APART_SECONDS, _BROKEN_SECONDS = 3, 0.19, 0.55
"""Frames further apart than the last are no neighbours: a vehicle cannot be matched between them."""
_CLOSEST_SECONDS = 0.6
_UNKNOWN_LENGTH_SECONDS = 600
_SEEK_SECONDS, _RECONNECT_SECONDS = 4, 15
"""Between bursts further apart than these, decoding all that lies between costs more than seeking or connecting."""


@dataclass(frozen=True)
class Burst:
    time: float
    """Unix seconds for a camera, and the offset in a file."""
    pictures: list[Planes]
    progress: float
    """How much of the file or the time is done, 0..1."""


def group(frames: Iterable[Frame], every_seconds: float) -> Iterator[list[Frame]]:
    burst: list[Frame] = []
    due = -math.inf
    for frame in frames:
        if burst and (
            frame.time - burst[-1].time > _BROKEN_SECONDS or frame.picture.y.shape != burst[0].picture.y.shape
        ):
            yield burst
            burst = []
        if not burst and frame.time >= due:
            burst, due = [frame], frame.time + every_seconds - 0.01
        elif burst and frame.time - burst[-1].time >= _APART_SECONDS:
            burst.append(frame)
        if len(burst) == _FRAMES:
            yield burst
            burst = []
    if burst:
        yield burst


def _of_file(source: FileSource, count: int) -> Iterator[Burst]:
    recording = source.recording
    seconds = recording.frames / recording.fps if recording.frames else _UNKNOWN_LENGTH_SECONDS
    every, recording.start = max(seconds / count, _CLOSEST_SECONDS), 0
    if every < _SEEK_SECONDS or not recording.frames or not source.seek(0):
        for frames in group(source, every):
            yield Burst(frames[0].time, [frame.picture for frame in frames], min(frames[0].time / seconds, 1))
        return
    for step in range(count):
        with suppress(NotVideoError):  # Its length may be an estimate, or it may be cut off.
            if source.seek(step * every) and (frames := next(group(source, every), [])):
                yield Burst(step * every, [frame.picture for frame in frames], step / count)


def gather_bursts(address: str, *, watch_seconds: float, count: int = BURSTS) -> Iterator[Burst]:
    """About `count` of them. A camera must answer at first; later outages only cost the bursts that fall in them."""
    every, began, answered = max(watch_seconds / count, _CLOSEST_SECONDS), time.monotonic(), False

    def left() -> float:
        return began + watch_seconds - time.monotonic()

    def noted(frames: Iterable[Frame]) -> Iterator[Frame]:
        nonlocal answered
        for frame in frames:
            answered = True
            yield frame

    def give_up_in_time(_seconds: float) -> None:
        if answered and left() <= 0:  # A polled picture may never change.
            source.interrupt()

    while not answered or left() > 0:
        try:
            with open_source(address, reception=Reception(waiting=give_up_in_time)) as source:
                if isinstance(source, FileSource):
                    yield from _of_file(source, count)
                    return
                for frames in group(noted(source), every):
                    progress = min(1 - left() / watch_seconds, 1) if watch_seconds else 1
                    yield Burst(frames[0].time, [frame.picture for frame in frames], progress)
                    if every > _RECONNECT_SECONDS or left() < every:
                        break
        except SourceError as error:
            if not answered or isinstance(error, CameraAuthError):  # Cameras lock accounts that keep trying.
                raise
        time.sleep(max(0, min(max(every, 2), left())))
