"""What one vehicle adds to the reports."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dave.schema.counts import Measure
from dave.schema.entries import Happening
from dave.schema.rules import UNASSIGNED

ALREADY_PRESENT = "already present"
"""The `way` of a visit that was going on when its run began. It occupies the zone, but is no entry."""


class Mark(NamedTuple):
    measure: Measure
    name: str
    """The line, the zone or the leg that it came by."""
    way: str
    """The direction, or the leg that it went by."""
    time: float
    value: float | None
    """A visit's seconds, or else the speed in km/h."""


def marks(happenings: Iterable[Happening], *, first_seen: float, last_seen: float, arrived: bool) -> Iterator[Mark]:
    """The vehicle may still be in view. Then its visits last until `last_seen`, and it has no movement yet."""
    visiting: dict[str, float] = {}
    speed_kmh = None

    def visit(zone: str, since: float, seconds: float | None) -> Mark:
        entered = arrived or since > first_seen + 0.0015
        return Mark("visits", zone, "" if entered else ALREADY_PRESENT, since, seconds)

    for each in happenings:
        time = round(each.time, 3)  # As events state it.
        if each.kind == "line.crossed" and each.line and each.direction:
            yield Mark("crossings", each.line, each.direction, time, each.speed_kmh)
        elif each.kind == "zone.entered" and each.zone:
            visiting[each.zone] = time
        elif each.kind == "zone.exited" and each.zone in visiting:
            yield visit(each.zone, visiting.pop(each.zone), each.dwell_seconds)
        elif each.kind == "vehicle.stopped" and each.zone:
            yield Mark("stops", each.zone, "", time, None)
        elif each.kind == "vehicle.exited":
            speed_kmh, turn = each.speed_kmh, each.movement
            legs = (turn.from_leg, turn.to_leg) if turn else (None, None)
            time = turn.time.timestamp() if turn else first_seen
            yield Mark("movements", legs[0] or UNASSIGNED, legs[1] or UNASSIGNED, time, speed_kmh)
    for zone, since in visiting.items():
        yield visit(zone, since, max(last_seen - since, 0))
    if arrived:
        yield Mark("vehicles", "", "", first_seen, speed_kmh)
