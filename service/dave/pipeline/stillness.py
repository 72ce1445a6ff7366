"""Telling that a picture has not changed since it was last searched, so that the same boxes hold."""

import cv2

from dave.pipeline.search import first_scale, search, searched_area
from dave.schema.camera import Scope
from dave.video.frames import Frame
from dave_models.arrays import Pixels
from dave_models.boxes import Detections
from dave_models.fvpn.detector import Detector

_CHANGE_LEVELS = 8
"""Of luma, in any one pixel of the thumbnail. Sensor noise averages out below this, and a moving edge does not."""
_COARSEST = 1 / 3
"""A thumbnail keeps this share of the first level's size, so the smallest vehicle spans five of its pixels."""
_FRESH_SECONDS = 0.5
"""Whatever the thumbnails miss is found this much later at most."""
_LONGEST_PAUSE_FRAMES = 15


class Stillness:
    """Compares less and less often while the picture keeps changing, so a busy road pays next to nothing."""

    def __init__(self) -> None:
        self._reference: Pixels | None = None
        self._scope: Scope | None = None
        self._taken_at, self._pause, self._wait = 0.0, 0, 0

    def holds(self, detector: Detector, frame: Frame, scope: Scope, *, trusted: bool = True) -> bool:
        """False means that the caller searches this frame, and later ones are compared with it."""
        reference, self._reference = self._reference if scope is self._scope else None, None
        if self._wait or not (scope.skip_unchanged and trusted):
            self._wait = max(0, self._wait - 1)
            return False
        thumbnail = _thumbnail(detector, frame, scope)
        if reference is not None and reference.shape == thumbnail.shape and self._is_fresh(frame):
            if cv2.norm(reference, thumbnail, cv2.NORM_INF) < _CHANGE_LEVELS:
                self._reference, self._pause = reference, 0
                return True
            self._wait, self._pause = self._pause, min(2 * self._pause + 1, _LONGEST_PAUSE_FRAMES)
        self._reference, self._scope, self._taken_at = thumbnail, scope, frame.time
        return False

    def _is_fresh(self, frame: Frame) -> bool:
        return frame.time - self._taken_at < _FRESH_SECONDS


def _thumbnail(detector: Detector, frame: Frame, scope: Scope) -> Pixels:
    """By halving alone, which is far quicker than any other resizing."""
    scale, divisor = _COARSEST * first_scale(detector, frame.picture, scope.min_vehicle_px), 1
    while 2 * divisor * scale <= 1:
        divisor *= 2
    picture = frame.picture.cropped(searched_area(scope.region)) if scope.region else frame.picture
    return picture.resized(max(1, picture.width // divisor), max(1, picture.height // divisor)).y.copy()


class Lookout:
    """Each frame's boxes. They depend on the frames alone, and not on which were searched ahead."""

    def __init__(self) -> None:
        self.settled = False
        """Whether every track in view is confirmed. A repeated box must not pass for a second sighting."""
        self._stillness = Stillness()
        self._last: Detections | None = None

    def look(self, detector: Detector, frame: Frame, scope: Scope, ahead: Detections | None = None) -> Detections:
        """`ahead` is what `search` gives for this frame, if that has been run already."""
        if self._stillness.holds(detector, frame, scope, trusted=self.settled) and self._last is not None:
            return self._last
        self._last = search(detector, frame.picture, scope) if ahead is None else ahead
        return self._last
