"""What a camera counts and watches for."""

import math
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from dave.schema.base import Input
from dave.schema.geometry import UNSAID, Line, Outline, Point, RuleName, has_three_in_line, is_convex

UNASSIGNED = "unassigned"
"""Stands in reports for the leg of a vehicle that was not seen on one."""
_LEAST_TURN = 0.0002
"""Twice the area of the thinnest triangle of calibration points: four pixels off a line of a hundred, in full HD."""


class Zone(Input):
    name: RuleName
    points: Outline
    max_stop_seconds: Annotated[float | None, UNSAID] = Field(
        default=None, ge=1, description="A vehicle that stands in the zone for this long gives `vehicle.stopped`."
    )


class Leg(Input):
    """One arm of a junction, with the lanes of both directions."""

    name: RuleName
    points: Outline

    @field_validator("name")
    @classmethod
    def _is_free(cls, name: str) -> str:
        if name.lower() == UNASSIGNED:
            raise ValueError(f"reports keep {UNASSIGNED!r} for vehicles that fit no leg; choose another name")
        return name


class Calibration(Input, frozen=True):
    """Four points on a flat road, in order around the area that they enclose, and how far apart they really are."""

    points: tuple[Point, Point, Point, Point]
    distances_m: tuple[Annotated[float, Field(ge=0.5, le=2000)], ...] = Field(
        description="Of a rectangle, from point 1 to 2 and 2 to 3. Of any other shape, 1-2, 2-3, 3-4, 4-1 and 1-3."
    )

    @model_validator(mode="after")
    def _spans_a_plane(self) -> Self:
        if has_three_in_line(self.points, _LEAST_TURN):
            raise ValueError("three of the points are collinear; choose four that enclose an area of the road")
        if not is_convex(self.points, 0):
            raise ValueError("the points must go in order around a convex area")
        if len(self.distances_m) not in (2, 5):
            raise ValueError("expected 2 distances (1-2, 2-3) for a rectangle, or else 5 (1-2, 2-3, 3-4, 4-1, 1-3)")
        if not is_convex(self.points_m, 0.1):
            raise ValueError("no convex area has these distances; their order is 1-2, 2-3, 3-4, 4-1, 1-3")
        return self

    @property
    def points_m(self) -> list[Point]:
        """Where the four points lie on the road."""
        first, second = self.distances_m[:2]
        third, fourth, diagonal = self.distances_m[2:] or (first, second, math.hypot(first, second))

        def corner(from_start: float, from_end: float, side: int) -> Point:
            along = (from_start**2 - from_end**2 + diagonal**2) / (2 * diagonal)
            return along, side * math.sqrt(max(from_start**2 - along**2, 0))

        return [(0, 0), corner(first, second, 1), (diagonal, 0), corner(fourth, third, -1)]


Named = TypeVar("Named", Line, Zone, Leg)


def _distinct(rules: list[Named]) -> list[Named]:
    if len({rule.name for rule in rules}) < len(rules):
        raise ValueError(f"two {type(rules[0]).__name__.lower()}s have the same name")
    return rules


class Roster(BaseModel):
    """The names of a camera's rules at some time. By it, reports tell a quiet line from one not yet drawn."""

    lines: dict[str, tuple[str, str]] = {}
    """With the names of `forward` and `backward`."""
    ends: dict[str, tuple[Point, Point]] = {}
    """The lines' points, which say which way `forward` was."""
    zones: list[str] = []
    stop_zones: list[str] = []
    legs: list[str] = []


class Rules(Input):
    lines: Annotated[list[Line], Field(max_length=32), AfterValidator(_distinct)] = []
    zones: Annotated[list[Zone], Field(max_length=32), AfterValidator(_distinct)] = []
    legs: Annotated[list[Leg], Field(max_length=12), AfterValidator(_distinct)] = Field(
        default=[], description="The arms of a junction, between which turning movements are counted."
    )
    calibration: Calibration | None = Field(default=None, description="Without it there are no speeds.")

    @property
    def roster(self) -> Roster:
        return Roster(
            lines={line.name: (line.name_of("forward"), line.name_of("backward")) for line in self.lines},
            ends={line.name: line.points for line in self.lines},
            zones=[zone.name for zone in self.zones],
            stop_zones=[zone.name for zone in self.zones if zone.max_stop_seconds],
            legs=[leg.name for leg in self.legs],
        )
