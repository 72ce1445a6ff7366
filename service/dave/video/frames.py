"""A frame, what yields frames, and PyAV's frames as planes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from dave_models.planes import Planes

_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_UNSPECIFIED_COLORSPACE = 2


@dataclass(frozen=True, slots=True)
class Frame:
    number: int
    """From 0, dropped frames included."""
    time: float
    """Unix seconds; always rising."""
    picture: Planes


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
    if frame.format.name not in ("yuv420p", "yuvj420p"):
        frame = frame.reformat(format="yuv420p", dst_color_range=ColorRange.MPEG, threads=1)
    y, u, v = (
        np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)[:, : plane.width]  # type: ignore[call-overload]
        for plane in frame.planes
    )
    # Players take untagged HD video to be BT.709, and encoders count on that.
    untagged_hd = frame.colorspace == _UNSPECIFIED_COLORSPACE and frame.height >= 720
    full_range = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
    picture = Planes(y, u, v, full_range, bt709=untagged_hd or frame.colorspace == Colorspace.ITU709)
    if abs(pixel_aspect - 1) > 0.02:
        picture = picture.resized(2 * round(picture.width * pixel_aspect / 2), picture.height)
    if turn is None:
        return picture
    return replace(picture, y=cv2.rotate(picture.y, turn), u=cv2.rotate(picture.u, turn), v=cv2.rotate(picture.v, turn))
