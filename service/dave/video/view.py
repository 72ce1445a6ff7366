"""Whether a camera still looks where it did.

A view is the direction of the edges that stay put. Traffic averages out of it, and brightness, contrast and colour
hardly enter. The thresholds come from five cameras at ten hours of the day: one view matched itself by 0.14 or more
between any two hours, and unrelated views by 0.09 at most.
"""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from dave.video.frames import GAP_SECONDS
from dave_models.arrays import Pixels

WIDTH, HEIGHT = 96, 54
Edges = NDArray[Any]

_FAINT = 400
"""Squared Sobel strength. A step of five gray levels counts half."""
_MATCH, _SHIFTED_MATCH, _STEADY = 0.12, 0.15, 0.3
_SWAY_PX = 2
"""2% of the width: poles bend by half of that in the sun."""
_MEMORY_SECONDS, _RECENT_SECONDS = 600, 5
_FIRST_LOOKS, _DOUBTFUL_LOOKS = 5, 3
_SHIFTED_SECONDS, _CUT_SECONDS, _COVERED_SECONDS = 10, 30, 180
"""How long the old view must have lain elsewhere in the picture; or been gone, from one second to the next; or been
gone after something slid over it, which may be a bus that waits for the lights."""


def edges_of(thumbnail: Pixels) -> Edges:
    """(HEIGHT, WIDTH, 2): each edge's angle, doubled so that dark on light equals light on dark."""
    across, down = (cv2.Sobel(thumbnail, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    xx, yy = across * across, down * down
    strength = xx + yy + _FAINT
    angles = cv2.merge([(xx - yy) / strength, 2 * across * down / strength])
    return np.asarray(angles - cv2.blur(angles, (9, 9)))  # All roads have broad areas that slant one way.


def _size(one: Edges, other: Edges) -> float:
    return float(np.sqrt(np.vdot(one, one) * np.vdot(other, other))) + 1e-6


def _match(one: Edges, other: Edges) -> float:
    return float(np.vdot(one, other)) / _size(one, other)


def compare(view: Edges, other: Edges) -> Literal["same", "shifted", "unrelated"]:
    padded = np.pad(other, [(HEIGHT // 2,) * 2, (WIDTH // 2,) * 2, (0, 0)])
    matches = cv2.matchTemplate(padded, view, cv2.TM_CCORR) / _size(view, other)
    near = np.roll(matches, (_SWAY_PX - HEIGHT // 2, _SWAY_PX - WIDTH // 2), (0, 1))
    best, in_place = matches.max(), near[: 2 * _SWAY_PX + 1, : 2 * _SWAY_PX + 1].max()
    return "shifted" if best > max(_SHIFTED_MATCH, 1.5 * in_place) else "same" if in_place > _MATCH else "unrelated"


class Memory(BaseModel):
    """What must outlast the camera's process."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    edges: bytes = b""
    looks: int = 0
    seconds: float = 0
    usual_match: float = 0
    brightness: float = 0
    monochrome: bool = False
    moved_at: float | None = None


@dataclass
class _Doubt:
    steady_since: float
    judged_at: float
    recent: Edges
    sudden: bool
    """The whole view was there at one look, and what is there now at the next."""
    looks: int = 1
    young: bool = True


class View:
    def __init__(self, memory: Memory | None = None) -> None:
        self._known = memory or Memory()
        stored = np.frombuffer(self._known.edges or bytes(HEIGHT * WIDTH * 4), np.float16)
        self._edges: Edges = stored.astype(np.float32).reshape(HEIGHT, WIDTH, 2)
        self._doubt: _Doubt | None = None
        self._time: float | None = None
        self._whole = False

    @property
    def moved_at(self) -> float | None:
        return self._known.moved_at

    @property
    def doubted(self) -> bool:
        """It has moved, or may yet turn out to have."""
        return self._doubt is not None or self.moved_at is not None

    @property
    def established(self) -> bool:
        """Until then, what it has learnt may be a bus."""
        return self._known.seconds > _COVERED_SECONDS

    def memory(self) -> Memory:
        return self._known.model_copy(update={"edges": self._edges.astype(np.float16).tobytes()})

    def look(self, thumbnail: Pixels, monochrome: bool, time: float) -> None:
        known, edges, brightness = self._known, edges_of(thumbnail), cv2.mean(thumbnail)[0]
        elapsed, self._time = min(max(time - (self._time or time), 0), _MEMORY_SECONDS / 4), time
        match, whole = _match(self._edges, edges), self._whole
        self._whole = match > 0.75 * known.usual_match
        vague = known.looks < _FIRST_LOOKS or known.usual_match < _STEADY  # As on an unlit road.
        if known.moved_at is None and (vague or match > known.usual_match / 2):
            self._doubt, known.looks, known.seconds = None, known.looks + 1, known.seconds + elapsed
            weight = max(1 / known.looks, elapsed / _MEMORY_SECONDS)
            known.usual_match += (match - known.usual_match) * max(1 / max(known.looks - 1, 1), weight)
            self._learn(edges, brightness, monochrome, weight)
        elif not (doubt := self._doubt):
            self._doubt = _Doubt(time, time, edges, sudden=whole and 0 < elapsed < GAP_SECONDS)
        else:
            first, doubt.young = doubt.young, False
            if _match(doubt.recent, edges) < _STEADY:
                doubt.steady_since, doubt.recent, doubt.looks = time, edges, 0
                doubt.sudden &= first  # One look may be blurred by the knock.
            doubt.recent += (edges - doubt.recent) * min(elapsed / _RECENT_SECONDS, 0.5)
            doubt.looks += 1
            if doubt.looks >= _DOUBTFUL_LOOKS and time - doubt.judged_at >= _RECENT_SECONDS:
                doubt.judged_at = time
                self._judge(doubt, brightness, monochrome)

    def _learn(self, edges: Edges, brightness: float, monochrome: bool, weight: float) -> None:
        self._edges += (edges - self._edges) * weight
        self._known.brightness += (brightness - self._known.brightness) * weight
        self._known.monochrome = monochrome

    def _judge(self, doubt: _Doubt, brightness: float, monochrome: bool) -> None:
        known, verdict = self._known, compare(self._edges, doubt.recent)
        seconds = _SHIFTED_SECONDS if verdict == "shifted" else _CUT_SECONDS if doubt.sudden else _COVERED_SECONDS
        if verdict == "same":
            if known.moved_at is not None:
                known.moved_at = None
            else:
                self._learn(doubt.recent, brightness, monochrome, 0.1)
            self._doubt = None
        elif known.moved_at is None and doubt.judged_at - doubt.steady_since >= seconds:
            # Under infrared, or with the street lights off, too little of a view may be left to know it by.
            relit = monochrome != known.monochrome or not 0.5 < brightness / max(known.brightness, 1) < 2
            if verdict == "shifted" or (not relit and (doubt.sudden or self.established)):
                known.moved_at = doubt.steady_since
            else:
                self._learn(doubt.recent, brightness, monochrome, 0.5)
                self._doubt = None
