"""Speed on the road, from a path in the picture. Where it cannot be measured well there is none."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter

import cv2
import numpy as np

from dave.schema.geometry import PathPoint
from dave.schema.rules import Calibration

REACH_SECONDS = 1.5
"""A speed is fitted to the path from this long before its moment to this long after."""
_LEAST_SECONDS = 0.8
_BORDER = 0.015
"""A box this near to the picture's border may be cut by it."""
_SETTLING_SECONDS = 0.4
"""For this long after it was cut, a tracked box is still catching up with its vehicle."""
_MOST_ERROR, _MOST_ERROR_KMH = 0.05, 2.0
"""A fit whose standard error passes both is of a box that jumped, or of a vehicle too far away."""
_TOP_KMH = 300.0
_TIME = attrgetter("time")


def _is_whole(point: PathPoint) -> bool:
    _, x, y, width, height = point
    return _BORDER + width / 2 < x < 1 - _BORDER - width / 2 and _BORDER + height < y < 1 - _BORDER


class Road:
    """The plane of the road, as one camera sees it."""

    def __init__(self, calibration: Calibration) -> None:
        points, points_m = np.array(calibration.points, np.float32), np.array(calibration.points_m, np.float32)
        homography = cv2.getPerspectiveTransform(points, points_m)
        self._middle = points.mean(0).tolist()
        # Scaled so that its divisor is 1 in the middle, and falls to 0 at the horizon.
        self._homography: list[float] = (homography / (homography[2] @ [*self._middle, 1])).ravel().tolist()

    def passing_speed_kmh(self, path: Sequence[PathPoint]) -> float | None:
        """Where the vehicle came nearest to the middle of the calibration points."""
        x, y = self._middle
        nearest = min(filter(_is_whole, path), key=lambda point: math.hypot(point.x - x, point.y - y), default=None)
        return self.speed_kmh(path, nearest.time) if nearest else None

    def speed_kmh(self, path: Sequence[PathPoint], time: float) -> float | None:
        """The slope of a least-squares line through the positions around `time`."""
        points = _trusted(path, time - REACH_SECONDS, time + REACH_SECONDS)
        if (count := len(points)) < 3 or points[-1].time - points[0].time < _LEAST_SECONDS:
            return None
        a, b, c, d, e, f, g, h, i = self._homography
        sum_t = sum_tt = sum_x = sum_y = sum_tx = sum_ty = sum_square = 0.0
        for moment, u, v, _, _ in points:
            if (divisor := g * u + h * v + i) <= 0:
                return None
            t, x, y = moment - time, (a * u + b * v + c) / divisor, (d * u + e * v + f) / divisor
            sum_t, sum_x, sum_y = sum_t + t, sum_x + x, sum_y + y
            sum_tt, sum_tx, sum_ty = sum_tt + t * t, sum_tx + t * x, sum_ty + t * y
            sum_square += x * x + y * y
        spread = sum_tt - sum_t**2 / count
        speed = math.hypot(sum_tx - sum_t * sum_x / count, sum_ty - sum_t * sum_y / count) / spread
        residual = max(sum_square - (sum_x**2 + sum_y**2) / count - speed**2 * spread, 0)
        speed_kmh, error_kmh = 3.6 * speed, 3.6 * math.sqrt(residual / (count - 2) / spread)
        if speed_kmh > _TOP_KMH or error_kmh > max(_MOST_ERROR * speed_kmh, _MOST_ERROR_KMH):
            return None
        return round(speed_kmh, 1)


road_of = lru_cache(maxsize=64)(Road)


def _trusted(path: Sequence[PathPoint], since: float, until: float) -> list[PathPoint]:
    """That stretch of the path, where its boxes are sound. A slow vehicle has few points, so the ends are filled in."""
    first, last = bisect_right(path, since - _SETTLING_SECONDS, key=_TIME), bisect_left(path, until, key=_TIME)
    points, before, settled = [], None, -math.inf
    for point in path[max(first - 1, 0) : last + 1]:
        time = point.time
        if not _is_whole(point):
            before, settled = None, time + _SETTLING_SECONDS
        elif time >= settled:
            if before and (before.time < since < time or before.time < until < time):
                ends = (end for end in (since, until) if before.time < end < time)
                points += [before.towards(point, (end - before.time) / (time - before.time)) for end in ends]
            if since <= time <= until:
                points.append(point)
            before = point
    return points
