"""Turning movements: the leg by which a vehicle came, and the one by which it went."""

import math
from collections.abc import Sequence
from statistics import fmean

from dave.rules.areas import area_of, size
from dave.schema.base import utc
from dave.schema.entries import Movement
from dave.schema.geometry import PathPoint
from dave.schema.rules import Leg

_AWAY = 0.3
"""How far outside a leg, as a share of its own size, a vehicle must get before coming back is a U-turn."""


def movement(legs: Sequence[Leg], path: Sequence[PathPoint]) -> Movement:
    areas = {leg.name: area_of(tuple(leg.points)) for leg in legs}
    visits: list[tuple[str, float]] = []  # Each with the last time that the vehicle was on the leg.
    on: str | None = None
    for point in path:
        if on and areas[on].holds(point):
            visits[-1] = on, point.time
        elif not on or areas[on].depth(point) < -_AWAY * size(point):
            on = None
            for name, area in areas.items():
                if area.holds(point):
                    visits.append((on := name, point.time))
                    break
    if len(visits) > 1:
        return Movement(from_leg=visits[0][0], to_leg=visits[-1][0], time=utc(visits[0][1]))
    if visits and _heads_inwards(legs, path[0], path[-1]):
        return Movement(from_leg=visits[0][0], to_leg=None, time=utc(visits[0][1]))
    return Movement(from_leg=None, to_leg=visits[0][0] if visits else None, time=utc(path[0].time))


def _heads_inwards(legs: Sequence[Leg], first: PathPoint, last: PathPoint) -> bool:
    """Tells the first half of a broken track from the second."""
    middle = [fmean(fmean(corner[axis] for corner in leg.points) for leg in legs) for axis in (0, 1)]
    return math.dist((last.x, last.y), middle) < math.dist((first.x, first.y), middle)
