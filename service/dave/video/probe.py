"""Trying a source out: one frame, or the reason why there is none."""

import math
import threading
from concurrent.futures import Future
from dataclasses import dataclass

from dave.video.errors import SourceError
from dave.video.file import FileSource
from dave.video.reception import Reception
from dave.video.source import open_source
from dave_models.pictures import encode_jpeg


@dataclass(frozen=True)
class Probe:
    jpeg: bytes
    width: int
    height: int
    fps: float | None
    """As the source states it."""
    codec: str | None
    recording: bool
    seconds: float | None
    """A file's stated length."""


def probe(address: str, *, timeout_seconds: float = 20) -> Probe:
    """Raises `SourceError`. The work is done in a thread, which is left behind if a resolver or a decoder hangs."""
    result = Future[Probe]()

    def attempt() -> None:
        try:
            result.set_result(_first_frame(address))
        except Exception as error:  # noqa: BLE001  It is raised again in the caller's thread.
            result.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return result.result(timeout_seconds)
    except TimeoutError:
        raise SourceError(address, f"no picture came in {timeout_seconds:g} s") from None


def _first_frame(address: str) -> Probe:
    with open_source(address, reception=Reception(poll_seconds=math.inf)) as source:
        picture = next(iter(source)).picture
        seconds = (source.stated_seconds() or None) if isinstance(source, FileSource) else None
        jpeg = encode_jpeg(picture.to_bgr())
        return Probe(jpeg, picture.width, picture.height, source.fps, source.codec, bool(source.recording), seconds)
