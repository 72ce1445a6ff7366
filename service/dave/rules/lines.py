"""Line crossings."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from dave.schema.geometry import Direction, Line, PathPoint

_MARGIN = 0.15
"""How far past a line, as a share of its own extent, a vehicle must get. Boxes of standing vehicles jitter by less."""


class Crossing(NamedTuple):
    point: PathPoint
    line: Line
    direction: Direction


class LineWatch:
    """Follows one vehicle's path past one line."""

    def __init__(self, line: Line, start: PathPoint) -> None:
        self.line = line
        (self._x, self._y), (x2, y2) = line.points
        self._length = math.hypot(x2 - self._x, y2 - self._y)
        self._dx, self._dy = (x2 - self._x) / self._length, (y2 - self._y) / self._length
        self._last = start
        self._home = self._offset(start)
        """The furthest that the vehicle has been on the side it belongs to, signed as `_offset`."""
        self._crossing: PathPoint | None = None

    def _offset(self, point: PathPoint) -> float:
        """Positive on the side that `forward` leads to."""
        return self._dx * (point.y - self._y) - self._dy * (point.x - self._x) or 1e-9

    def advance(self, points: Iterable[PathPoint]) -> list[Crossing]:
        """The crossings that these points settle."""
        found, x, y, dx, dy = [], self._x, self._y, self._dx, self._dy
        for point in points:
            last, self._last = self._last, point
            offset = dx * (point.y - y) - dy * (point.x - x) or 1e-9  # As `_offset`, whose call would double the time.
            if (depth := offset / self._home) > 1:
                self._home = offset
            elif depth < 0:
                if (before := self._offset(last)) * offset < 0:
                    self._crossing = last.towards(point, before / (before - offset))
                if abs(offset) >= self._margin():
                    found += self.settle()
        return found

    def _margin(self) -> float:
        return _MARGIN * (abs(self._dy) * self._last.width + abs(self._dx) * self._last.height)

    def settle(self) -> list[Crossing]:
        """The crossing that is under way, if any. Called at the path's end, it asks for no margin past the line."""
        point, offset = self._crossing, self._offset(self._last)
        if point is None or offset * self._home > 0 or abs(offset - self._home) < 2 * self._margin():
            return []
        self._crossing, self._home = None, offset
        if not 0 <= self._dx * (point.x - self._x) + self._dy * (point.y - self._y) <= self._length:
            return []
        return [Crossing(point, self.line, "forward" if offset > 0 else "backward")]
