"""Where a vehicle is, against a polygon."""

import cv2
import numpy as np

from dave.schema.geometry import PathPoint, Polygon


class Area:
    def __init__(self, polygon: Polygon) -> None:
        self._outline = np.array(polygon, np.float32)

    def depth(self, point: PathPoint) -> float:
        """How far inside the polygon the vehicle is, in shares of the picture. Negative outside."""
        return cv2.pointPolygonTest(self._outline, (point.x, point.y), True)


def size(point: PathPoint) -> float:
    """What a box's jitter is in proportion to."""
    return (point.width + point.height) / 2
