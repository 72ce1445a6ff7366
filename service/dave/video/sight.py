"""Whether a live camera's picture is of any use: not frozen, not black, and of the same view as before.

It looks at a thumbnail once a second. Only while the picture is frozen or black does it look at every frame, so that
the first vehicle afterwards is not missed.
"""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from dave.schema.camera import Fault
from dave.video.frames import Frame
from dave.video.view import HEIGHT, WIDTH, View
from dave_models.arrays import Pixels
from dave_models.planes import Planes

_LOOK_SECONDS = 0.95
_BLACK_SECONDS, _FROZEN_SECONDS = 10, 20
_BLANK_LEVELS = 8
"""From the darkest spot to the lightest. Dead cameras among 1,832 stills had 5 at most, and roads 92 at least."""
_CHANGE_LEVELS, _CHANGED_SPOTS = 20, 12
"""More than this is movement, and neither compression nor a clock in the picture. Small vehicles add up."""
_REPEATED = 0.95
"""The share of a keyframe's detail that equals the last one's exactly. A sensor's noise never leaves as much."""
_STALE_INTERVALS, _STALE_SECONDS = 10, 1200
"""A polled picture is frozen once it is this much older than usual, or this old if nothing is usual yet."""


class Trouble(NamedTuple):
    fault: Fault
    since: float


def _sample(picture: Planes) -> tuple[Pixels, bool]:
    """Single pixels, and whether they are without colour. Clocks and captions lie in the bands that it leaves out."""
    top, rows, columns = picture.height // 16, max(picture.height * 3 // (8 * HEIGHT), 1), max(picture.width // 192, 1)
    luma = np.s_[2 * top : picture.height - 2 * top : rows, ::columns]
    part = picture.view(luma, np.s_[top : picture.height // 2 - top : 4 * rows, :: 4 * columns])
    return np.ascontiguousarray(part.y), part.is_monochrome()


def _repeats(sample: Pixels, earlier: Pixels) -> bool:
    """Flat and clipped areas repeat in any picture, and so do not count."""
    if sample.shape != earlier.shape:
        return False
    detail = cv2.absdiff(sample[:, 1:], sample[:, :-1]) > 2
    repeated = np.count_nonzero((sample == earlier)[:, 1:] & detail)
    return bool(repeated > _REPEATED * np.count_nonzero(detail))


class Sight:
    def __init__(self, view: View | None = None) -> None:
        self.view = view or View()
        self.reconnected()

    def reconnected(self) -> None:
        """Only the view holds across a gap."""
        self._dead: Trouble | None = None
        self._looked_at = self._keyed_at = self._changed_at = -math.inf
        self._blank_since: float | None = None
        self._key: tuple[Pixels, Pixels] | None = None
        self._stirred = np.zeros((HEIGHT, WIDTH), bool)
        self._times: deque[float] = deque(maxlen=6)

    @property
    def trouble(self) -> Trouble | None:
        return self._dead or (None if self.view.moved_at is None else Trouble("moved", self.view.moved_at))

    def see(self, frame: Frame) -> None:
        time = frame.time
        self._times.append(time)
        due, keyed = time - self._looked_at >= _LOOK_SECONDS, frame.keyframe and time - self._keyed_at >= _LOOK_SECONDS
        if not (due or keyed or self._dead):
            return
        sample, monochrome = _sample(frame.picture)
        thumbnail = cv2.resize(cv2.resize(sample, (2 * WIDTH, 2 * HEIGHT)), (WIDTH, HEIGHT))
        if np.ptp(thumbnail) <= _BLANK_LEVELS:
            self._blank_since, self._key = time if self._blank_since is None else self._blank_since, None
            self._looked_at = self._keyed_at = time
            if time - self._blank_since >= _BLACK_SECONDS:
                self._dead = Trouble("black", self._blank_since)
            return
        self._blank_since = None
        self._watch_for_freezing(sample, thumbnail, time, keyed=keyed)
        if due:
            self._looked_at = time
            if not self._dead:
                self.view.look(thumbnail, monochrome, time)

    def miss(self, frame: Frame) -> None:
        """It came, but there is no room for what would be found in it."""
        self._times.append(frame.time)

    def wait(self, now: float, poll_seconds: float | None) -> None:
        """No new picture has come, though the camera answers."""
        if self._times and not self._dead:
            usual = median(np.diff(self._times)) if len(self._times) > 3 else _STALE_SECONDS / _STALE_INTERVALS
            if now - self._times[-1] > max(_FROZEN_SECONDS, _STALE_INTERVALS * max(usual, poll_seconds or 0)):
                self._dead, self._key = Trouble("frozen", self._times[-1]), None

    def _watch_for_freezing(self, sample: Pixels, thumbnail: Pixels, time: float, *, keyed: bool) -> None:
        """Only keyframes can tell: between them, an encoder may repeat an empty road exactly."""
        if self._key:
            self._stirred |= cv2.absdiff(thumbnail, self._key[1]) > _CHANGE_LEVELS
        if not self._key or self._stirred.sum() > _CHANGED_SPOTS or (keyed and not _repeats(sample, self._key[0])):
            self._dead, self._changed_at, self._stirred[:] = None, time, False
        elif keyed and not self._dead and time - self._changed_at >= _FROZEN_SECONDS:
            self._dead = Trouble("frozen", self._changed_at)
            if not self.view.established and self.view.moved_at is None:  # It may have learnt a test card.
                self.view = View()
        if keyed:
            self._key, self._keyed_at = (sample, thumbnail), time
