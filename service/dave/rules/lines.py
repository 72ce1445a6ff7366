"""Line crossings."""

import math

from dave.schema.entries import Happening
from dave.schema.geometry import Line, PathPoint

_MARGIN = 0.15
"""How far past a line, as a share of its own extent, a vehicle must get. Boxes of standing vehicles jitter by less."""


class LineWatch:
    """Follows one vehicle's path past one line."""

    def __init__(self, line: Line) -> None:
        self._line = line
        (self._x, self._y), (x2, y2) = line.points
        self._length = math.hypot(x2 - self._x, y2 - self._y)
        self._dx, self._dy = (x2 - self._x) / self._length, (y2 - self._y) / self._length
        self._last: PathPoint | None = None
        self._home = 0.0
        """The furthest that the vehicle has been on the side it belongs to, signed as `_offset`."""
        self._crossing: PathPoint | None = None

    def _offset(self, point: PathPoint) -> float:
        """Positive on the side that `forward` leads to."""
        return self._dx * (point.y - self._y) - self._dy * (point.x - self._x) or 1e-9

    def advance(self, point: PathPoint, *, final: bool = False) -> Happening | None:
        """The crossing that `point` settles, if any. At the path's `final` point no margin is asked for."""
        last, self._last, offset = self._last, point, self._offset(point)
        if last is None or offset * self._home > 0:
            self._home = max(self._home, offset, key=abs)
            return None
        if (before := self._offset(last)) * offset < 0:
            share = before / (before - offset)
            self._crossing = PathPoint(*(round(a + (b - a) * share, 4) for a, b in zip(last, point, strict=True)))
        margin = _MARGIN * (abs(self._dy) * point.width + abs(self._dx) * point.height)
        if self._crossing is None or abs(offset - self._home) < 2 * margin or (abs(offset) < margin and not final):
            return None
        crossing, self._crossing, self._home = self._crossing, None, offset
        if not 0 <= self._dx * (crossing.x - self._x) + self._dy * (crossing.y - self._y) <= self._length:
            return None
        return Happening(
            kind="line.crossed",
            time=crossing.time,
            box=crossing.box,
            line=self._line.name,
            direction="forward" if offset > 0 else "backward",
        )
