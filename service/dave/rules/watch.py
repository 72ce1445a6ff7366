"""All of a camera's rules, applied to one vehicle. The same path gives the same happenings, however it is cut up."""

import math
from collections.abc import Sequence

from dave.rules.lines import Crossing, LineWatch
from dave.rules.movements import movement
from dave.rules.speed import REACH_SECONDS, road_of
from dave.rules.zones import ZoneWatch
from dave.schema.entries import ExitReason, Happening, VehicleKind
from dave.schema.geometry import PathPoint
from dave.schema.rules import Rules

_KEPT_POINTS = 1000
"""Of each end of a path. A passing vehicle has about a hundred, but one parked for days may jitter up any number."""


class Watch:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.due = math.inf
        """From this time on the rules need a point, even if the vehicle has not moved."""
        self._path: list[PathPoint] = []
        self._lines: list[LineWatch] = []
        self._zones = [ZoneWatch(zone) for zone in rules.zones]
        self._untimed: list[Crossing] = []
        """On a calibrated camera, crossings wait for the path beyond the line, which their speed needs."""

    def advance(self, points: Sequence[PathPoint]) -> list[Happening]:
        if not self._path:
            self._lines = [LineWatch(line, points[0]) for line in self.rules.lines]
        self._path += points
        found = self._cross([crossing for line in self._lines for crossing in line.advance(points)])
        found += self._timed(points[-1].time - REACH_SECONDS if self.rules.calibration else math.inf)
        self.due = min([crossing.point.time + REACH_SECONDS for crossing in self._untimed], default=math.inf)
        for zone in self._zones:
            found += zone.advance(points)
            self.due = min(self.due, zone.due)
        del self._path[_KEPT_POINTS:-_KEPT_POINTS]
        return found

    def change(self, rules: Rules, now: PathPoint) -> list[Happening]:
        """Go on under other rules. A line that has not moved and a zone that keeps its name remember the vehicle."""
        lines = {(watch.line.name, watch.line.points): watch for watch in self._lines}
        zones = {watch.zone.name: watch for watch in self._zones}
        self.rules = rules
        self._lines = [lines.get((line.name, line.points)) or LineWatch(line, self._path[-1]) for line in rules.lines]
        self._zones = [zones.pop(zone.name) if zone.name in zones else ZoneWatch(zone) for zone in rules.zones]
        for line_watch, line in zip(self._lines, rules.lines, strict=True):
            line_watch.line = line
        for zone_watch, zone in zip(self._zones, rules.zones, strict=True):
            zone_watch.redraw(zone)
        return [happening for gone in zones.values() for happening in gone.leave(now)]

    def settle(self) -> list[Happening]:
        """What was still open when the path ended."""
        alerts = self._cross([crossing for line in self._lines for crossing in line.settle()])
        return [*alerts, *self._timed(math.inf), *(each for zone in self._zones for each in zone.leave(self._path[-1]))]

    def exit(self, reason: ExitReason) -> Happening:
        rules, path = self.rules, self._path
        return Happening(
            kind="vehicle.exited",
            time=path[-1].time,
            box=path[-1].box,
            reason=reason,
            speed_kmh=road_of(rules.calibration).passing_speed_kmh(path) if rules.calibration else None,
            movement=movement(rules.legs, path) if rules.legs else None,
        )

    def _cross(self, crossings: list[Crossing]) -> list[Happening]:
        """An alert does not wait for a speed."""
        self._untimed += crossings
        wrong = (each for each in crossings if each.line.one_way not in (None, each.direction))
        return [_happening("vehicle.wrong_way", crossing) for crossing in wrong]

    def _timed(self, until: float) -> list[Happening]:
        """The crossings up to that time, with their speeds."""
        ready = [each for each in self._untimed if each.point.time <= until]
        self._untimed = [each for each in self._untimed if each.point.time > until]
        road = road_of(self.rules.calibration) if ready and self.rules.calibration else None
        return [
            _happening("line.crossed", each, road.speed_kmh(self._path, each.point.time) if road else None)
            for each in ready
        ]


def _happening(kind: VehicleKind, crossing: Crossing, speed_kmh: float | None = None) -> Happening:
    point, line, direction = crossing
    names = {"line": line.name, "direction": direction, "direction_name": line.name_of(direction)}
    return Happening.model_validate(
        {"kind": kind, "time": point.time, "box": point.box, "speed_kmh": speed_kmh, **names}
    )
