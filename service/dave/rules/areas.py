"""Where a vehicle is, against a polygon."""

from functools import lru_cache

import cv2
import numpy as np

from dave.schema.geometry import PathPoint, Point


class Area:
    def __init__(self, polygon: tuple[Point, ...]) -> None:
        self._outline = np.array(polygon, np.float32)
        xs, ys = zip(*polygon, strict=True)
        self._left, self._right, self._top, self._bottom = min(xs), max(xs), min(ys), max(ys)

    def holds(self, point: PathPoint) -> bool:
        _, x, y, _, _ = point
        near = self._left <= x <= self._right and self._top <= y <= self._bottom
        return near and cv2.pointPolygonTest(self._outline, (x, y), False) >= 0

    def edge(self, a: PathPoint, b: PathPoint) -> PathPoint:
        """About where a vehicle went over the outline, between a point on either side of it."""
        first, second = abs(self.depth(a)), abs(self.depth(b))
        return a.towards(b, first / (first + second or 1))

    def depth(self, point: PathPoint) -> float:
        """How far inside the polygon the vehicle is, in shares of the picture. Negative outside."""
        return cv2.pointPolygonTest(self._outline, (point.x, point.y), True)


area_of = lru_cache(maxsize=256)(Area)


def size(point: PathPoint) -> float:
    """What a box's jitter is in proportion to."""
    return (point.width + point.height) / 2
