"""A frame, what yields frames, and PyAV's frames as planes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from dave_models.planes import Planes

GAP_SECONDS = 2.5
"""A longer wait between frames does not count as analysed."""
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_UNSPECIFIED_COLORSPACE = 2


@dataclass(frozen=True, slots=True)
class Frame:
    number: int
    """From 0, dropped frames included."""
    time: float
    """Unix seconds; always rising."""
    picture: Planes
    arrived: float | None = None
    """Of a live stream's frame: when its packet came, by `time.monotonic`."""
    keyframe: bool = False
    """It is a keyframe, or the first given after one. Other frames of an empty road may repeat the last one exactly."""
    alone: bool = False
    """Its camera's pictures are too far apart for a moving vehicle to be followed."""


class Source(Protocol):
    @property
    def recording(self) -> "Recording | None":
        """None for a live source, which drops the frames that its reader is too slow for."""

    @property
    def codec(self) -> str | None: ...

    @property
    def fps(self) -> float | None:
        """As the source states it, if it does."""

    def __iter__(self) -> Iterator[Frame]: ...

    def interrupt(self) -> None:
        """Make a live source's frames end, even while it waits for one. Safe in a signal handler."""


@dataclass
class Recording:
    """What is known of a file."""

    start: float
    """Unix seconds of the first frame. It may be changed before reading."""
    fps: float
    frames: int | None
    damage: str | None = None
    """Once read to its end: what was wrong with it."""


def planes_of(frame: av.VideoFrame, pixel_aspect: float = 1) -> Planes:
    """Upright and with square pixels. For ordinary footage these are views of the decoder's own memory."""
    turn = _TURNS.get(frame.rotation % 360)
    # Players take untagged HD video to be BT.709, and encoders count on that.
    bt709 = frame.colorspace == Colorspace.ITU709 or (
        frame.colorspace == _UNSPECIFIED_COLORSPACE and frame.height >= 720
    )
    picture = _on_device(frame, bt709) if frame.format.name == "cuda" and not frame.interlaced_frame else None
    picture = picture or _in_memory(frame, bt709)
    if abs(pixel_aspect - 1) > 0.02:
        picture = picture.resized(2 * round(picture.width * pixel_aspect / 2), picture.height)
    if turn is None:
        return picture
    y, u, v = (cv2.rotate(plane, turn) for plane in (picture.y, picture.u, picture.v))
    return Planes(y, u, v, picture.full_range, bt709)


def _on_device(frame: av.VideoFrame, bt709: bool) -> Planes | None:
    from dave.video.nvdec import device_planes

    return device_planes(frame, full_range=frame.color_range == ColorRange.JPEG, bt709=bt709)


def _in_memory(frame: av.VideoFrame, bt709: bool) -> Planes:
    interlaced = frame.interlaced_frame
    if frame.format.name not in ("yuv420p", "yuvj420p"):
        frame = frame.reformat(format="yuv420p", dst_color_range=ColorRange.MPEG, threads=1)
    y, u, v = (
        np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)[:, : plane.width]  # type: ignore[call-overload]
        for plane in frame.planes
    )
    if interlaced:  # The two fields were taken at different times, which combs whatever moves.
        y = cv2.resize(y[::2], (frame.width, frame.height))
    return Planes(y, u, v, frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p", bt709)
