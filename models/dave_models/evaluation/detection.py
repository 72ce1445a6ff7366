"""Average precision of a detector on labelled scenes."""

import numpy as np

from dave_models.boxes import iou, sizes, to_pixels
from dave_models.datasets.scenes import Scene
from dave_models.fvpn.detector import Detector
from dave_models.planes import Planes

_MIN_SIZE = 16 / 640
"""Vehicles shorter than this share of the picture's long side are labelled too unevenly to score."""


def average_precision(detector: Detector, scenes: list[Scene], thresholds: tuple[float, ...]) -> list[float]:
    """101-point AP at each IoU threshold. A box on an ignored region is neither right nor wrong."""
    outcomes: list[list[tuple[float, bool]]] = [[] for _ in thresholds]
    vehicles = 0
    for scene in scenes:
        height, width = scene.picture.shape[:2]
        found = detector.detect(Planes.from_bgr(scene.picture), min_score=0.03)
        boxes, smallest = to_pixels(found.boxes, width, height), _MIN_SIZE * max(width, height)
        scored = (sizes(scene.boxes).max(1) >= smallest) & (scene.trust == 1)
        vehicles += int(scored.sum())
        excused = iou(boxes, np.concatenate([scene.boxes[~scored], scene.ignored])).max(1, initial=0) > 0.3
        excused |= sizes(boxes).max(1) < smallest
        for threshold, outcome in zip(thresholds, outcomes, strict=True):
            overlap = iou(boxes, scene.boxes[scored])
            for row, score in enumerate(found.scores):
                if hit := bool(overlap[row].max(initial=0) >= threshold):
                    overlap[:, overlap[row].argmax()] = 0
                if hit or not excused[row]:
                    outcome.append((float(score), hit))
    return [area_under_curve([hit for _, hit in sorted(outcome, reverse=True)], vehicles) for outcome in outcomes]


def area_under_curve(hits: list[bool], vehicles: int) -> float:
    """From whether each detection was right, most confident first."""
    right = np.cumsum(hits)
    precision = np.maximum.accumulate(np.append(right / np.arange(1, len(hits) + 1), 0)[::-1])[::-1]
    return float(precision[np.searchsorted(right / max(vehicles, 1), np.linspace(0, 1, 101))].mean())
