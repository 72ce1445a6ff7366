"""Boxes as arrays of x1, y1, x2, y2 rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dave_models.arrays import Floats


@dataclass(frozen=True, slots=True)
class Detections:
    """`boxes` (n, 4) in 0..1 of the picture, origin top left, and their `scores` (n,), best first."""

    boxes: Floats
    scores: Floats

    def __post_init__(self) -> None:
        if self.boxes.shape != (len(self.scores), 4):
            raise ValueError(f"{len(self.scores)} scores need as many boxes, got an array of {self.boxes.shape}")

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Detections":
        return Detections(self.boxes[rows], self.scores[rows])

    def ranked(self) -> "Detections":
        """Best first. Equal scores keep their order."""
        return self[np.argsort(-self.scores, kind="stable")]


def sizes(boxes: Floats) -> Floats:
    """Widths and heights, (..., 2)."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersections(a: Floats, b: Floats) -> Floats:
    """The area that each of `a` shares with each of `b`, (len(a), len(b))."""
    width = np.minimum(a[:, 2, None], b[:, 2]) - np.maximum(a[:, 0, None], b[:, 0])
    height = np.minimum(a[:, 3, None], b[:, 3]) - np.maximum(a[:, 1, None], b[:, 1])
    shared: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return shared


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of each of `a` with each of `b`, (len(a), len(b))."""
    shared = intersections(a, b)
    overlap: Floats = shared / (areas(a)[:, None] + areas(b) - shared + 1e-12)
    return overlap


def to_pixels(boxes: Floats, width: int, height: int) -> Floats:
    return boxes * np.array([width, height, width, height], np.float32)
