"""Geometry is 0..1 of the picture, origin top left."""

import math
from itertools import combinations, pairwise
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from dave.schema.base import Input
from dave_models.arrays import Floats

Box = tuple[float, float, float, float]
"""x1, y1, x2, y2."""


def as_box(row: Floats) -> Box:
    x1, y1, x2, y2 = (round(edge, 4) for edge in row.tolist())
    return x1, y1, x2, y2


def _in_picture(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{value:g} is outside 0..1; give a share of the picture's width or height, not pixels")
    return value


Share = Annotated[float, AfterValidator(_in_picture)]
Point = tuple[Share, Share]


class PathPoint(NamedTuple):
    """When (Unix seconds) a vehicle was where: the bottom centre of its box, and the box's size."""

    time: float
    x: float
    y: float
    width: float
    height: float

    @property
    def box(self) -> Box:
        left, right = max(0.0, self.x - self.width / 2), min(1.0, self.x + self.width / 2)
        return round(left, 4), round(max(0.0, self.y - self.height), 4), round(right, 4), self.y


def _turn(a: Point, b: Point, c: Point) -> float:
    """Twice the triangle's area, signed by the side of a-b on which c lies."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _simple(corners: list[Point]) -> list[Point]:
    edges = list(pairwise([*corners, corners[0]]))
    for (a, b), (c, d) in combinations(edges, 2):
        if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
            raise ValueError("the polygon crosses itself; list its corners in order around it")
    if abs(sum(_turn(corners[0], a, b) for a, b in edges)) < 1e-6:
        raise ValueError("the polygon encloses nothing")
    return corners


Polygon = Annotated[list[Point], Field(min_length=3, max_length=100), AfterValidator(_simple)]


class Line(Input, frozen=True):
    """A counting line. Over one drawn left to right, `forward` is down the picture."""

    name: str = Field(min_length=1, max_length=64)
    points: tuple[Point, Point]

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if math.dist(*self.points) < 0.001:
            raise ValueError("a line needs two different points")
        return self


def _distinct(lines: list[Line]) -> list[Line]:
    if len({line.name for line in lines}) < len(lines):
        raise ValueError("two lines have the same name")
    return lines


Lines = Annotated[list[Line], Field(max_length=32), AfterValidator(_distinct)]
