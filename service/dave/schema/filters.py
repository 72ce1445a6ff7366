"""Which vehicles and events a client wants. Values of one filter are alternatives; all filters must hold."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field, field_validator

from dave.schema.base import Input, Time
from dave.schema.camera import NAME_PATTERN
from dave.schema.event import Kind
from dave_models.labels import CATEGORIES, COLORS, POSES, TYPES, UNKNOWN, canonical

Seq = Annotated[int, Field(ge=0, lt=2**63)]


def _choices(accepted: Sequence[str] | None = None) -> AfterValidator:
    """A filter may be repeated, list its values with commas, or be left blank."""

    def parse(given: list[str]) -> list[str]:
        values = [value.strip() for text in given for value in text.split(",") if value.strip()]
        if len(values) > 1000:
            raise ValueError("a filter takes 1000 values at most")
        return [canonical(value, accepted) for value in values] if accepted else values

    return AfterValidator(parse)


def _pairs(given: list[str]) -> list[str]:
    if not all(re.match(f"{NAME_PATTERN}=", pair) for pair in given if pair):
        raise ValueError("expected name=value")
    return [pair for pair in given if pair]


class VehicleFilter(Input):
    camera: Annotated[list[str], _choices()] = []
    pose: Annotated[list[str], _choices((*POSES, UNKNOWN))] = []
    color: Annotated[list[str], _choices((*COLORS, UNKNOWN))] = []
    type: Annotated[list[str], _choices((*TYPES, UNKNOWN))] = []
    category: Annotated[list[str], _choices((*CATEGORIES, UNKNOWN))] = []
    label: Annotated[list[str], AfterValidator(_pairs)] = Field(
        default=[], max_length=32, description="A camera's label, as name=value. All must match."
    )
    since: Time | None = Field(default=None, description="From this time on. UTC unless it names a zone.")
    until: Time | None = Field(default=None, description="Before this time.")
    after: Seq | None = Field(default=None, description="A page's `next`; for events, any `seq`.")

    @field_validator("since", "until", "after", mode="before")
    @classmethod
    def _blank_is_absent(cls, given: object) -> object:
        return None if given == "" else given


class EventFilter(VehicleFilter):
    kind: Annotated[list[str], _choices(get_args(Kind))] = []
    vehicle: Annotated[list[str], _choices()] = []


class VehicleQuery(VehicleFilter):
    limit: int = Field(default=100, ge=1, le=1000)
    order: Literal["oldest", "newest"] = "newest"


class EventQuery(EventFilter):
    limit: int = Field(default=100, ge=1, le=1000)
    order: Literal["oldest", "newest"] = "oldest"
