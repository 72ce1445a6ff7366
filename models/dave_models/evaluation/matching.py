"""Which detections are right: COCO's matching, with allowances for what people leave unlabelled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dave_models.arrays import Floats
from dave_models.boxes import Detections, areas, intersections, iou, sizes
from dave_models.datasets.scenes import Scene

LONG_SIDE_PX = 640
"""All lengths here are pixels of the picture scaled to this, so that cameras of any resolution compare."""
SMALLEST_PX = 16
"""Shorter vehicles are labelled too unevenly to score."""
VERDICTS = ("correct", "occlusion", "other localisation", "background")
_BORDER_PX = 4
_MAX_DETECTIONS = 300
_BACKGROUND_IOU = 0.3
_OCCLUDED_SHARE = 0.2
"""Labels do not say what is occluded. We take a vehicle for it when another's box covers this much of its own."""


def _lengths(boxes: Floats) -> Floats:
    lengths: Floats = sizes(boxes).max(1).round(3)  # Rounded, as scaling must not take 16 for 15.999.
    return lengths


@dataclass(frozen=True)
class Truth:
    """The `vehicles` to be found in one picture, and the `ignored` regions where a box is neither right nor wrong."""

    camera: str
    frame: Floats
    """Width, height, width, height: what turns a box of 0..1 into pixels."""
    vehicles: Floats
    ignored: Floats
    complete: bool

    @classmethod
    def of(cls, scene: Scene, width: int, height: int, *, complete: bool) -> Self:
        scale = LONG_SIDE_PX / max(width, height)
        boxes = scene.boxes.astype(float) * scale
        scored = (_lengths(boxes) >= SMALLEST_PX) & (scene.trust == 1)
        ignored = np.concatenate([boxes[~scored], scene.ignored * scale])
        return cls(scene.camera, np.tile((width, height), 2) * scale, boxes[scored], ignored, complete)


@dataclass(frozen=True)
class Matches:
    """For each detection that counts, best first: `scores` and `verdicts` (indices into `VERDICTS`).
    For each vehicle: `lengths_px`, and the score that it was `found_at`, or minus infinity."""

    scores: Floats
    verdicts: NDArray[np.int_]
    lengths_px: Floats
    found_at: Floats

    @property
    def hits(self) -> NDArray[np.bool_]:
        return np.equal(self.verdicts, 0)

    @classmethod
    def pooled(cls, parts: Sequence["Matches"]) -> Self:
        scores, verdicts, lengths, found_at = map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True))
        order = np.argsort(-scores, kind="stable")
        return cls(scores[order], verdicts[order], lengths, found_at)


def match_by_camera(truths: Sequence[Truth], found: Sequence[Detections], min_iou: float) -> dict[str, Matches]:
    cameras = defaultdict(list)
    for truth, detections in zip(truths, found, strict=True):
        cameras[truth.camera].append((truth, detections))
    matches = {}
    for camera, pairs in cameras.items():
        lengths = np.concatenate([_lengths(truth.vehicles) for truth, _ in pairs])
        distant_px = float(np.percentile(lengths, 25)) if len(lengths) else SMALLEST_PX
        matches[camera] = Matches.pooled([_match(*pair, min_iou, distant_px) for pair in pairs])
    return matches


def _match(truth: Truth, found: Detections, min_iou: float, distant_px: float) -> Matches:
    boxes, scores = found.boxes[:_MAX_DETECTIONS] * truth.frame, found.scores[:_MAX_DETECTIONS]
    overlap = iou(boxes, truth.vehicles)
    verdicts, found_at = _faults(overlap, truth.vehicles), np.full(len(truth.vehicles), -np.inf)
    for row in np.flatnonzero(overlap.max(1, initial=0) >= min_iou):
        if overlap[row, vehicle := overlap[row].argmax()] >= min_iou:
            verdicts[row], found_at[vehicle], overlap[:, vehicle] = 0, scores[row], 0

    excused = intersections(boxes, truth.ignored).max(1, initial=0) >= min_iou * areas(boxes) + 1e-9
    excused |= _lengths(boxes) < (SMALLEST_PX if truth.complete else distant_px)
    if not truth.complete:  # What labellers skip is mostly far away, or cut by the frame.
        excused |= np.hstack([boxes[:, :2], truth.frame[2:] - boxes[:, 2:]]).min(1).round(3) < _BORDER_PX
    counted = (verdicts == 0) | ~excused
    return Matches(scores[counted], verdicts[counted], _lengths(truth.vehicles), found_at)


def _faults(overlap: Floats, vehicles: Floats) -> NDArray[np.int_]:
    """The verdict on each detection, should it match no vehicle. A second box on a vehicle is mislocated too."""
    verdicts = np.full(len(overlap), VERDICTS.index("background"))
    if (near := overlap.max(1, initial=0) >= _BACKGROUND_IOU).any():
        covered = intersections(vehicles, vehicles) * (1 - np.eye(len(vehicles)))
        occluded = (covered.max(1) >= _OCCLUDED_SHARE * areas(vehicles))[overlap[near].argmax(1)]
        verdicts[near] = np.where(occluded, VERDICTS.index("occlusion"), VERDICTS.index("other localisation"))
    return verdicts
