"""Entering a zone, standing in it, and leaving it."""

import math
from collections.abc import Iterable

from dave.rules.areas import area_of, size
from dave.schema.entries import Happening
from dave.schema.geometry import PathPoint
from dave.schema.rules import Zone

_MARGIN = 0.2
"""How far outside a zone, as a share of its own size, a vehicle must get to have left. It jitters by less."""
_STANDING_RADIUS = 0.35
"""A vehicle stands while it stays within this share of its size. One passing in front shifts its box by less."""


class ZoneWatch:
    """Follows one vehicle's path through one zone."""

    def __init__(self, zone: Zone) -> None:
        self.redraw(zone)
        self._last: PathPoint | None = None
        self._entry: PathPoint | None = None
        self._edge: PathPoint | None = None
        """Where it last went over the zone's edge, if it is now outside by less than the margin."""
        self._rest: PathPoint | None = None
        self._reported = False

    def redraw(self, zone: Zone) -> None:
        """A vehicle that is in both the old and the new outline has not left."""
        self.zone, self._area = zone, area_of(tuple(zone.points))

    @property
    def due(self) -> float:
        """When the vehicle will have stood for too long, unless it moves."""
        if self._rest is None or self._reported or not self.zone.max_stop_seconds:
            return math.inf
        return self._rest.time + self.zone.max_stop_seconds

    def advance(self, points: Iterable[PathPoint]) -> list[Happening]:
        found, area = [], self._area
        for point in points:
            last, self._last = self._last, point
            if area.holds(point):
                self._edge = None
                if self._entry is None:
                    self._entry = entry = area.edge(last, point) if last else point
                    found.append(Happening(kind="zone.entered", time=entry.time, box=entry.box, zone=self.zone.name))
            elif self._entry and last:
                self._edge = self._edge or area.edge(last, point)
                if area.depth(point) < -_MARGIN * size(point):
                    found += self.leave(self._edge)
            if self._entry and self.zone.max_stop_seconds:
                found += self._stand(point)
        return found

    def _stand(self, point: PathPoint) -> list[Happening]:
        rest = self._rest
        if rest is None or math.hypot(point.x - rest.x, point.y - rest.y) > _STANDING_RADIUS * size(rest):
            self._rest, self._reported = point, False
        if point.time < (due := self.due):
            return []
        self._reported = True
        return [Happening(kind="vehicle.stopped", time=round(due, 4), box=point.box, zone=self.zone.name)]

    def leave(self, point: PathPoint) -> list[Happening]:
        """End the visit at `point`, if there is one."""
        entry, self._entry, self._edge, self._rest = self._entry, None, None, None
        if entry is None:
            return []
        dwell = round(max(point.time - entry.time, 0), 2)
        return [Happening(kind="zone.exited", time=point.time, box=point.box, zone=self.zone.name, dwell_seconds=dwell)]
