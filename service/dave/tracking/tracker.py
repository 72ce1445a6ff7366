"""Gives each vehicle one id from frame to frame. Time is in seconds, so the frame rate does not matter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from dave.tracking.motion import Motion
from dave_models.arrays import Floats
from dave_models.boxes import Detections, areas, intersections, iou, sizes

START_SCORE = 0.5
"""A box this sure may start a track: on training pictures, about half of such boxes are vehicles."""
_CLEAR_SCORE = 0.4
"""A fainter box can only carry on a track that it fits closely."""
EDGE = 0.008
"""A box this near to the picture's border is taken to be cut by it."""

_MIN_IOU, _MIN_FAINT_IOU = 0.2, 0.4
_GATE = 11.0
"""Squared Mahalanobis distance within which 97% of true matches fall, at four degrees of freedom."""
_MAX_JUMP, _MAX_FIRST_JUMP, _TOP_SPEED = 1.0, 2.5, 15.0
"""Box sizes between a prediction and a match that does not overlap it. A track's first step, when its speed is
not known, may be longer, up to this many box sizes a second."""
_RESIZE = 0.5
"""The most that the logarithm of a box's width or height may change while it is not followed."""
_CONFIRM_HITS, _CONFIRM_SECONDS = 3, 0.19
_TENTATIVE_SECONDS, _LEAVING_SECONDS, _HIDDEN_SECONDS, _PARKED_SECONDS = 0.25, 0.3, 2.5, 60.0
_STANDING_SECONDS, _STANDING_RADIUS = 1.5, 0.25
_PART, _MAIN_PART = 0.7, 0.25
"""A box that lies this far inside another is a part of it, such as a truck's cab, and neither starts a second track
beside the other. One that fills less than `_MAIN_PART` of a new box may be a car in front of a bus."""

_TRACK = np.dtype(
    [
        ("id", "i8"),
        ("born", "f8"),
        ("seen", "f8"),
        ("hits", "i8"),
        ("confirmed", "?"),
        ("box", "f8", 4),
        ("score", "f8"),
        ("resting_at", "f8", 2),
        ("resting_since", "f8"),
    ]
)
IDS_PER_FRAME = 10_000


@dataclass(frozen=True, slots=True)
class Tracks:
    """The tracks seen in one frame. An id is the number of its first frame times `IDS_PER_FRAME`, plus a count."""

    ids: NDArray[np.int64]
    boxes: Floats
    scores: Floats
    confirmed: NDArray[np.bool_]
    ended: dict[int, bool]
    """The tracks that are over, and whether each left across the picture's border."""


def _assign(affinity: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
    rows, columns = linear_sum_assignment(np.where(affinity > 0, affinity, 0), maximize=True)
    good = affinity[rows, columns] > 0
    return rows[good], columns[good]


class Tracker:
    def __init__(self) -> None:
        self._tracks: NDArray[Any] = np.zeros(0, _TRACK)
        self._motion = Motion()
        self._time: float | None = None

    def update(self, found: Detections, frame_number: int, time: float) -> Tracks:
        elapsed, self._time = 0 if self._time is None else time - self._time, time
        self._motion.predict(elapsed)
        # First, or after a gap in the video a track would pass to whichever vehicle now stands in its way.
        ended = self._retire(time, elapsed)
        match = self._match(found, time, elapsed)
        self._follow(match, found, time)
        free = found.scores >= START_SCORE
        free[match[match >= 0]] = False
        if free.any():
            self._start(found[free], frame_number, time)
        seen = self._tracks[self._tracks["seen"] == time]
        return Tracks(seen["id"], seen["box"], seen["score"], seen["confirmed"], ended)

    def _standing(self) -> NDArray[np.bool_]:
        standing: NDArray[np.bool_] = self._tracks["seen"] - self._tracks["resting_since"] > _STANDING_SECONDS
        return standing

    def _retire(self, time: float, elapsed: float) -> dict[int, bool]:
        tracks, unseen = self._tracks, time - self._tracks["seen"]
        if unseen.max(initial=0) <= _TENTATIVE_SECONDS:
            return {}
        velocity, standing, predicted = self._motion.velocities, self._standing(), self._motion.boxes
        outward = ((tracks["box"][:, :2] < EDGE) & (velocity < 0)) | (
            (tracks["box"][:, 2:] > 1 - EDGE) & (velocity > 0)
        )
        leaving = ~standing & (outward.any(1) | (areas(predicted.clip(0, 1)) < 0.4 * areas(predicted)))
        # The longer a vehicle has stood, the likelier that it is still there behind whatever hides it.
        parked = np.clip(2 * (tracks["seen"] - tracks["resting_since"]), _HIDDEN_SECONDS, _PARKED_SECONDS)
        patience = np.where(leaving, _LEAVING_SECONDS, np.where(standing, parked, _HIDDEN_SECONDS))
        patience[~tracks["confirmed"]] = _TENTATIVE_SECONDS
        # At low frame rates the wait for the next frame must not count as having been missed.
        over = unseen > np.maximum(patience, min(1.5 * elapsed, _HIDDEN_SECONDS))
        ended = dict(zip(tracks["id"][over].tolist(), leaving[over].tolist(), strict=True))
        self._tracks = tracks[~over]
        self._motion.keep(~over)
        return ended

    def _match(self, found: Detections, time: float, elapsed: float) -> NDArray[Any]:
        """For each track the row of its box in `found`, or -1."""
        tracks, match = self._tracks, np.full(len(self._tracks), -1)
        if not (len(tracks) and len(found)):
            return match
        predicted = self._motion.boxes.clip(0, 1)
        overlap, sure = iou(predicted, found.boxes), found.scores >= _CLEAR_SCORE
        fresh, standing = tracks["seen"] > time - elapsed - _TENTATIVE_SECONDS, self._standing()
        allowed = overlap > np.where(sure, _MIN_IOU, _MIN_FAINT_IOU)
        # A standing vehicle does not jump, so what only overlaps it is passing by. A faint box revives only those.
        allowed &= ~standing[:, None] | (overlap > 0.5)
        allowed &= (fresh | standing)[:, None] | sure
        # A lost track has coasted on a guess, and must not take over a vehicle of another size.
        alike = np.abs(np.log(sizes(found.boxes) / sizes(tracks["box"])[:, None])).max(2) < _RESIZE
        allowed &= fresh[:, None] | alike
        seniority = np.where(tracks["confirmed"], np.where(fresh, 1.0, 0.75), 0.6)
        rows, columns = _assign(overlap * allowed * seniority[:, None] * np.sqrt(found.scores))
        match[rows] = columns

        # What is left may have moved further than its own size: at a low frame rate, or while hidden.
        free = found.scores >= START_SCORE
        free[columns] = False
        rows, columns = np.flatnonzero((match < 0) & ~standing), np.flatnonzero(free)
        if len(rows) and len(columns):
            boxes, extent = found.boxes[columns], sizes(tracks["box"][rows])[:, None]
            jump = np.abs(boxes[:, :2] + boxes[:, 2:] - (predicted[rows, :2] + predicted[rows, 2:])[:, None]) / 2
            first_reach = np.minimum(_TOP_SPEED * (time - tracks["seen"][rows]), _MAX_FIRST_JUMP)
            reach = np.where(tracks["seen"][rows] == tracks["born"][rows], first_reach, _MAX_JUMP)[:, None, None]
            near = (jump < reach * extent).all(2) & alike[np.ix_(rows, columns)]
            closest = _assign((_GATE - self._motion.distances(rows, boxes)) * near)
            match[rows[closest[0]]] = columns[closest[1]]
        return match

    def _follow(self, match: NDArray[Any], found: Detections, time: float) -> None:
        tracks, rows = self._tracks, np.flatnonzero(match >= 0)
        self._motion.coast(match < 0, self._standing())
        self._motion.correct(rows, found.boxes[match[rows]])
        boxes, scores = self._motion.boxes[rows].clip(0, 1), found.scores[match[rows]]
        boxes = np.where((sizes(boxes) > 0).all(1, keepdims=True), boxes, found.boxes[match[rows]])
        tracks["box"][rows], tracks["score"][rows], tracks["seen"][rows] = boxes, scores, time
        tracks["hits"][rows] += scores >= START_SCORE
        tracks["confirmed"] |= (tracks["hits"] >= _CONFIRM_HITS) & (tracks["seen"] - tracks["born"] >= _CONFIRM_SECONDS)
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        moved = (np.abs(centres - tracks["resting_at"][rows]) > _STANDING_RADIUS * sizes(boxes)).any(1)
        tracks["resting_at"][rows[moved]], tracks["resting_since"][rows[moved]] = centres[moved], time

    def _start(self, found: Detections, frame_number: int, time: float) -> None:
        taken = np.concatenate([self._tracks["box"][self._tracks["seen"] == time], found.boxes])
        shared, area = intersections(found.boxes, taken), areas(found.boxes)[:, None]
        # Among the new boxes only a surer one counts, so that of two parts one survives.
        senior = np.arange(len(taken)) < np.arange(len(taken) - len(found), len(taken))[:, None]
        is_part, is_whole = shared > _PART * area, (shared > _PART * areas(taken)) & (shared > _MAIN_PART * area)
        found = found[np.flatnonzero(~((is_part | is_whole) & senior).any(1))]
        new = np.zeros(len(found), _TRACK)
        new["id"] = frame_number * IDS_PER_FRAME + np.arange(len(found))
        new["born"] = new["seen"] = new["resting_since"] = time
        new["hits"], new["box"], new["score"] = 1, found.boxes, found.scores
        new["resting_at"] = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
        self._tracks = np.concatenate([self._tracks, new])
        self._motion.add(found.boxes)
