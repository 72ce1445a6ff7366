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

REACH_SECONDS = 1.0
"""A speed is fitted to the path from this long before its moment to this long after."""
_LEAST_SECONDS = 0.5
_BORDER = 0.015
"""A box this near to the picture's border may be cut by it, or still be catching up with a vehicle that was."""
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
        # Scaled so that the divisor is positive below the horizon.
        self._homography: list[float] = (homography / (homography[2] @ [*self._middle, 1])).ravel().tolist()

    def passing_speed_kmh(self, path: Sequence[PathPoint]) -> float | None:
        """Where the vehicle came nearest to the middle of the calibration points."""
        x, y = self._middle
        nearest = min(filter(_is_whole, path), key=lambda point: math.hypot(point.x - x, point.y - y), default=None)
        return self.speed_kmh(path, nearest.time) if nearest else None

    def speed_kmh(self, path: Sequence[PathPoint], time: float) -> float | None:
        """The slope of a least-squares line through the positions around `time`."""
        points = list(filter(_is_whole, _between(path, time - REACH_SECONDS, time + REACH_SECONDS)))
        if (count := len(points)) < 3 or points[-1].time - points[0].time < _LEAST_SECONDS:
            return None
        a, b, c, d, e, f, g, h, i = self._homography
        sum_t = sum_tt = sum_square = 0.0
        sum_place = sum_moment = 0j
        for moment, x, y, _, _ in points:
            if (divisor := g * x + h * y + i) <= 0:
                return None
            t, place = moment - time, complex(a * x + b * y + c, d * x + e * y + f) / divisor
            sum_t, sum_tt, sum_square = sum_t + t, sum_tt + t * t, sum_square + abs(place) ** 2
            sum_place, sum_moment = sum_place + place, sum_moment + t * place
        spread = sum_tt - sum_t**2 / count
        speed = abs(sum_moment - sum_t * sum_place / count) / spread
        residual = max(sum_square - abs(sum_place) ** 2 / count - speed**2 * spread, 0)
        speed_kmh, error_kmh = 3.6 * speed, 3.6 * math.sqrt(residual / (count - 2) / spread)
        if speed_kmh > _TOP_KMH or error_kmh > max(_MOST_ERROR * speed_kmh, _MOST_ERROR_KMH):
            return None
        return round(speed_kmh, 1)


road_of = lru_cache(maxsize=64)(Road)


def _between(path: Sequence[PathPoint], since: float, until: float) -> list[PathPoint]:
    """That stretch of the path. A slow vehicle has few points, so the stretch's very ends are filled in."""
    first, last = bisect_right(path, since, key=_TIME), bisect_left(path, until, key=_TIME)
    points = list(path[first:last])
    for at, time, place in ((last, until, len(points)), (first, since, 0)):
        if 0 < at < len(path) and _is_whole(before := path[at - 1]) and _is_whole(after := path[at]):
            points.insert(place, before.towards(after, (time - before.time) / (after.time - before.time)))
    return points
