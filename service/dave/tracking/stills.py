"""Vehicles in pictures that are too far apart for a moving one to be followed."""

import numpy as np

from dave.tracking.tracker import IDS_PER_FRAME, START_SCORE, Tracker, Tracks
from dave_models.arrays import Floats
from dave_models.boxes import Detections, iou

_PARKED_IOU = 0.75


class StillTracker(Tracker):
    """One picture confirms a vehicle. It keeps its id only while it stands where it stood."""

    def __init__(self) -> None:
        super().__init__()
        self._ids = np.zeros(0, np.int64)
        self._places: Floats = np.zeros((0, 4))

    def update(self, found: Detections, frame_number: int, time: float) -> Tracks:
        overlaps, boxes = iou(self._places, found.boxes), found.boxes.copy()
        ids, kept = frame_number * IDS_PER_FRAME + np.arange(len(found)), found.scores >= START_SCORE
        for row, column in np.argwhere(overlaps > _PARKED_IOU):
            if self._ids[row] not in ids:
                # The old box, as one that crept could cross a line.
                ids[column], boxes[column], kept[column] = self._ids[row], self._places[row], True
        ended = dict.fromkeys(np.setdiff1d(self._ids, ids).tolist(), False)
        self._ids, self._places = ids[kept], boxes[kept]
        return Tracks(self._ids, self._places, found.scores[kept], np.ones(len(self._ids), bool), ended)
