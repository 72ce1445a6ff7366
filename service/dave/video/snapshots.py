"""A URL that serves one picture at a time, asked again and again."""

import time
import zlib
from collections import deque
from collections.abc import Iterator
from statistics import median

from dave.schema import metrics
from dave.video.errors import SILENCE_SECONDS, CameraAuthError, NotVideoError, SourceError
from dave.video.frames import GAP_SECONDS, Frame
from dave.video.reception import WAIT_SECONDS, Reception
from dave.video.web import Web
from dave_models.pictures import PictureError, decode_picture
from dave_models.planes import Planes

_QUICKEST_SECONDS, _SLOWEST_SECONDS = 0.125, 30
"""Unless told otherwise, it asks four times in the time for which a picture lasts, within these bounds.

A picture's time is known only to within a poll. At 0.25 s, that split each track of a 3 fps camera in two.
"""
_REQUEST_SECONDS = 4 * SILENCE_SECONDS
"""Connecting, a login, the answer and its body each have a timeout of their own."""


class SnapshotSource:
    recording, codec, fps = None, "mjpeg", None

    def __init__(self, web: Web, first: bytes, reception: Reception) -> None:
        self._web, self._first, self._reception = web, first, reception
        self._interrupted = False
        self._conditions: dict[str, str] = {}
        self._recent: deque[int] = deque(maxlen=8)
        """Checksums of files and of pixels. Caches take turns at serving old and new, and metadata may change alone."""
        self._intervals: deque[float] = deque(maxlen=5)
        self._changed_at = time.monotonic()

    def interrupt(self) -> None:
        self._interrupted = True

    def __iter__(self) -> Iterator[Frame]:
        """The first picture is held back until it is clear whether another follows closely."""
        number, frame_time = 0, 0.0
        held: list[tuple[Planes, float]] = []
        for picture in self._polls():
            now = time.monotonic()
            if picture:
                if number or held:
                    self._intervals.append(now - self._changed_at)
                held, self._changed_at = [*held, (picture, now)], now
            soon = now - self._changed_at < GAP_SECONDS and (self._reception.poll_seconds or 0) < GAP_SECONDS
            if soon and not self._intervals:
                continue
            alone = not self._intervals or median(self._intervals) > GAP_SECONDS
            for each, arrived in held:
                frame_time = max(time.time() - (time.monotonic() - arrived), frame_time + 0.001)
                yield Frame(number, frame_time, each, arrived if number else None, keyframe=True, alone=alone)
                number += 1
            held = []

    def _pause(self) -> float:
        lasts = max(median(self._intervals or [0]), time.monotonic() - self._changed_at)
        usual = min(max(lasts / 4, _QUICKEST_SECONDS), _SLOWEST_SECONDS)
        return max(self._reception.poll_seconds or usual, 1 / (self._reception.max_fps or float("inf")))

    def _polls(self) -> Iterator[Planes | None]:
        """Each new picture, and None now and then. A failure or two, such as a half-written file, is no outage."""
        first, asked_at, failing_since = self._first, time.monotonic(), None
        yield self._new_picture(first)
        while not self._interrupted:
            pause = min(self._pause(), 2) if failing_since else self._pause()
            if (left := asked_at + pause - time.monotonic()) > 0:
                self._reception.waiting(WAIT_SECONDS)
                time.sleep(min(left, WAIT_SECONDS))
                yield None
                continue
            self._reception.waiting(_REQUEST_SECONDS)
            asked_at = time.monotonic()
            try:
                picture, failing_since = self._new_picture(self._fetch()), None
            except SourceError as error:
                picture, failing_since = None, failing_since or asked_at
                if isinstance(error, CameraAuthError) or time.monotonic() - failing_since >= SILENCE_SECONDS:
                    raise
            yield picture

    def _fetch(self) -> bytes | None:
        with self._web.get(self._web.url, {"Cache-Control": "no-cache", **self._conditions}) as reply:
            if not reply.is_success:
                return None
            content = self._web.body(reply.iter_bytes())
            # Last-Modified counts whole seconds, and would hide a picture that changes more often.
            self._conditions = {"If-None-Match": tag} if (tag := reply.headers.get("etag")) else {}
            return content

    def _new_picture(self, content: bytes | None) -> Planes | None:
        if content is None or (checksum := zlib.crc32(content)) in self._recent:
            return None
        began = time.perf_counter()
        try:
            picture = Planes.from_bgr(decode_picture(content, "its picture"))
        except PictureError as error:
            raise NotVideoError(self._web.address, str(error)) from None
        self._reception.count(metrics.FRAMES_DECODED)
        self._reception.meter.observe(metrics.STAGE_SECONDS, time.perf_counter() - began, "", "decode")
        known = (pixels := zlib.crc32(picture.y.tobytes())) in self._recent
        self._recent += [checksum, pixels]
        return None if known else picture
