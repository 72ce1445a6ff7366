"""The steps from a picture to the paper's proposals, on arrays. Heatmaps have rows and columns of cells."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from dave_models.arrays import Floats, Pixels
from dave_models.boxes import Detections, iou
from dave_models.paper.config import CELL_PX, MARGIN, WINDOW_PX
from dave_models.planes import shrink

Indices = NDArray[np.intp]
_NMS_IOU = 0.3
"""As in R-CNN."""


def level_sizes(width: float, height: float, levels: int) -> list[tuple[int, int]]:
    """In whole cells, evenly in log scale, from the given size down to one that a single window covers."""
    scales = np.geomspace(1, min(1, WINDOW_PX / max(width, height)), levels)
    cells = np.maximum(np.outer(scales, (width, height)) / CELL_PX, 1).round().astype(int)
    return list(dict.fromkeys((CELL_PX * columns, CELL_PX * rows) for columns, rows in cells.tolist()))


def gaussian_pyramid(picture: Pixels, sizes: Sequence[tuple[int, int]]) -> Iterator[Pixels]:
    """Each level is the last, blurred so that half a pixel of blur remains after shrinking."""
    yield (level := shrink(picture, *sizes[0]))
    for size in sizes[1:]:
        ratio = max(level.shape[:2]) / max(size)
        yield (level := cv2.resize(cv2.GaussianBlur(level, (0, 0), math.sqrt(ratio**2 - 1) / 2 + 1e-3), size))


def unify(heatmaps: Sequence[Floats]) -> tuple[Floats, Indices]:
    """At the size of the first: the highest score of any level, and which level gave it."""
    stack = np.stack([cv2.resize(heatmap, heatmaps[0].shape[::-1]) for heatmap in heatmaps])
    return stack.max(0), stack.argmax(0)


def find_peaks(heat: Floats, threshold: float, radius: int) -> tuple[Indices, Indices]:
    """Rows and columns of the cells above `threshold` that none within `radius` exceeds. A plateau has one."""
    disc = (np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius).astype(np.uint8)
    highest = (heat > threshold) & (heat >= cv2.dilate(heat, disc))
    columns, rows = cv2.connectedComponentsWithStats(highest.astype(np.uint8))[3][1:].round().astype(np.intp).T
    return rows, columns


def coarse_boxes(heat: Floats, threshold: float, rows: Indices, columns: Indices) -> Floats:
    """Around each peak, `MARGIN` times the extent of its hot spot, in 0..1 of the picture.

    Peaks on one hot spot share it: each gets an equal part of its area.
    """
    _, spots, outlines, _ = cv2.connectedComponentsWithStats((heat > threshold).astype(np.uint8))
    spot = np.asarray(spots[rows, columns], np.intp)
    halves = MARGIN * outlines[spot, 2:4] / np.sqrt(np.bincount(spot)[spot, None]) / 2
    centres = np.column_stack([columns, rows]) + 0.5
    boxes: Floats = np.hstack([centres - halves, centres + halves]) / np.tile(heat.shape[::-1], 2)
    return boxes


def read_regression(maps: Sequence[Floats], levels: Indices, rows: Indices, columns: Indices) -> tuple[Floats, Floats]:
    """What the unified box maps hold at each peak, and the window that it was regressed from, in 0..1.

    `maps` are (4, rows, columns) for each level. Only the peaks' cells are looked up, not whole maps rescaled.
    """
    extents = np.array([each.shape[:0:-1] for each in maps])
    cells = ((np.column_stack([columns, rows]) + 0.5) * extents[levels] / extents[0]).astype(int)
    offsets = [maps[level][:, row, column] for level, (column, row) in zip(levels, cells, strict=True)]
    half = WINDOW_PX / CELL_PX / 2
    windows = np.hstack([cells + 0.5 - half, cells + 0.5 + half]) / np.tile(extents[levels], 2)
    return np.reshape(offsets, (-1, 4)), windows


def refine(frames: Floats, offsets: Floats) -> Floats:
    """The boxes whose left, top, width and height are `offsets`, in 0..1 of `frames`."""
    offsets, extent = offsets.clip(0, 1), frames[:, 2:] - frames[:, :2]
    corner = frames[:, :2] + offsets[:, :2] * extent
    return np.hstack([corner, corner + offsets[:, 2:] * extent])


def suppress(found: Detections) -> Detections:
    """Non-maximum suppression."""
    overlap, kept = iou(found.boxes, found.boxes), np.ones(len(found), bool)
    for row in range(len(found)):
        kept[row] = not (overlap[row, :row][kept[:row]] > _NMS_IOU).any()
    return found[kept]
