"""Where a vehicle was heading, from its last seconds in view, and whether a new track lies on that course.

The Kalman filter is no guide here. A box shrinks as its vehicle slides behind something, so the filter's last word
is half the speed and half the size. And in perspective a steady vehicle is not steady in the picture: what changes
evenly is the inverse of its box's size, and its place divided by that size.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dave.tracking.border import is_whole
from dave_models.arrays import Floats
from dave_models.boxes import centres, sizes

TRAIL_POINTS, TRAIL_STEP_SECONDS = 24, 0.1
"""A trail is rows of time, x1, y1, x2, y2, oldest first. Rows that are not yet filled have a time of minus infinity."""
_SQUEEZED = 0.9
"""A box with a side under this share of its usual length is partly hidden."""
_LEAST_POINTS, _FIT_SECONDS = 4, 1.2
_GROWTH_SECONDS, _MAX_GROWTH = 0.7, 2.5
"""The growth of a box that was seen for this long is half believed, and it is never carried beyond this factor."""
_PLACE_NOISE = 0.2
"""In box sizes. This and the other noises were chosen on the simulator, and on training clips with parts hidden."""
_SIZE_NOISE, _SIZE_NOISE_PER_SECOND = 0.18, 0.1
"""Of the logarithm of the size."""
_ALONG_NOISE, _ACROSS_NOISE = 0.25, 0.07
"""Added for each box size of the way: a hidden vehicle may brake, but it keeps to its lane."""
_SPEED_NOISE, _LEAST_SPEED_NOISE = 0.5, 0.6
"""As a share of the speed, and in box sizes a second."""


def _trend(times: Floats, values: Floats) -> Floats:
    """The slope, and the value at time zero, of the best straight line."""
    offsets = times - times.mean()
    slope = offsets @ values / (offsets @ offsets + 1e-9)
    return np.array([slope, values.mean(0) - slope * times.mean()])


@dataclass(frozen=True, slots=True)
class Course:
    time: float
    centre: Floats
    size: Floats
    velocity: Floats
    growth: float
    """The share by which the box grows in a second."""

    @classmethod
    def of(cls, trail: Floats) -> Self:
        trail = trail[np.isfinite(trail[:, 0])]
        if (whole := is_whole(trail[:, 1:])).sum() >= _LEAST_POINTS:
            trail = trail[whole]
        times, centre, size = trail[:, 0] - trail[-1, 0], centres(trail[:, 1:]), sizes(trail[:, 1:])
        # Whatever hides a vehicle cuts its width or its height. The steadier of the two tells how far away it is.
        side = np.log(size).std(0).argmin()
        slope, now = _trend(times, 1 / size[:, side])
        weight = times[0] ** 2 / (times[0] ** 2 + _GROWTH_SECONDS**2)
        growth = weight * -slope / max(now, 0.5 / size[-1, side])
        scale = 1 / np.maximum(1 - growth * times[:, None], 1 / _MAX_GROWTH)
        full = np.sort(size / scale, axis=0)[len(size) * 7 // 10]
        clear = (size / scale)[:, 1 - side] >= _SQUEEZED * full[1 - side]
        clear &= times >= times[clear][-1] - _FIT_SECONDS
        drift, place = _trend(times[clear], (centre / scale)[clear])
        return cls(trail[-1, 0], place, full, drift + place * growth, growth)

    def misfit(self, time: float, box: Floats, velocity: Floats) -> float:
        """How far a box, which may be only the part that has come out, is off this course: a sum of four squares."""
        seconds = time - self.time
        nearer = 1 / min(max(1 - self.growth * seconds, 1 / _MAX_GROWTH), _MAX_GROWTH)
        resize = np.log(sizes(box) / (self.size * nearer)).max()
        size, way = self.size * nearer, self.velocity * seconds * nearer
        off = centres(box) - self.centre - way
        off = (off - np.clip(off, -(play := np.abs(size - sizes(box)) / 2), play)) / size
        distance = float(np.hypot(*way / size))
        heading = way / size / distance if distance else np.array([1.0, 0.0])
        along, across = off @ heading, off[0] * heading[1] - off[1] * heading[0]
        expected = self.velocity * nearer**2 / size
        if expected @ (velocity / size) < -(_LEAST_SPEED_NOISE**2):  # Oncoming traffic.
            return np.inf
        return float(
            (along / (_PLACE_NOISE + _ALONG_NOISE * distance)) ** 2
            + (across / (_PLACE_NOISE + _ACROSS_NOISE * distance)) ** 2
            + (resize / (_SIZE_NOISE + _SIZE_NOISE_PER_SECOND * seconds)) ** 2
            + (np.hypot(*velocity / size - expected) / (_LEAST_SPEED_NOISE + _SPEED_NOISE * np.hypot(*expected))) ** 2
        )
