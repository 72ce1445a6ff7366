"""Looking for a vehicle: what is asked, and the candidates that come back."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from dave.schema.base import Input
from dave.schema.camera import Name
from dave.schema.counts import CountQuery, Measure
from dave.schema.event import Sighting, StoredVehicle
from dave.schema.filters import Seq, StoredFilter
from dave.schema.geometry import Box
from dave_models.errors import DaveError

Score = Annotated[float, Field(ge=-1, le=1)]
_DAY_SECONDS = 86400
_NO_BOX = "expected x1,y1,x2,y2 in 0..1 of the picture, with x1 < x2 and y1 < y2"


class SearchError(DaveError):
    """The search that was asked for cannot be made."""


class NoVehicleError(DaveError):
    def __init__(self, vehicle_id: str) -> None:
        super().__init__(f"there is no vehicle {vehicle_id!r}")


class VehicleStateError(DaveError):
    """What was asked cannot be done to the vehicle as it is now."""


def _box(text: str) -> Box:
    try:
        x1, y1, x2, y2 = map(float, text.strip("[]() ").split(","))
    except ValueError:
        raise ValueError(_NO_BOX) from None
    if not (0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1):
        raise ValueError(_NO_BOX)
    return x1, y1, x2, y2


def _joined(given: object) -> object:
    return ",".join(map(str, given)) if isinstance(given, list | tuple) else given or None


def _checked_box(text: str | None) -> str | None:
    return text and ",".join(map(str, _box(text)))


class RankedQuery(StoredFilter):
    limit: int = Field(default=20, ge=1, le=200)
    min_score: Score | None = Field(default=None, description="Leave out candidates that are less alike.")

    @model_validator(mode="after")
    def _is_a_period(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("until must be later than since; a date alone means its first moment")
        return self


class SearchQuery(RankedQuery):
    box: Annotated[str | None, BeforeValidator(_joined), AfterValidator(_checked_box)] = Field(
        default=None, description="Where the vehicle is, as x1,y1,x2,y2. Default: the picture's most prominent one."
    )
    unknown_after: Seq | None = Field(default=None, description="A page's `unknown_next`.")

    @property
    def place(self) -> Box | None:
        return _box(self.box) if self.box else None


class SimilarQuery(RankedQuery):
    links: bool = Field(default=True, description="Whether travel times between linked cameras rule candidates out.")


class JourneyQuery(Input):
    min_score: Score | None = Field(default=None, description="Of a step. Default: 0.6 with links, else 0.8.")
    within_seconds: float = Field(
        default=3600, gt=0, le=7 * _DAY_SECONDS, description="How far to look either way, if the camera has no links."
    )


class Match(BaseModel):
    """A candidate. Two vehicles of one model and colour look the same, so it is never proof of identity."""

    vehicle: StoredVehicle
    score: float | None = Field(
        description="How alike they look, up to 1. It is no probability. Null without a picture."
    )


class Subject(BaseModel):
    """What was found in the picture that was sent."""

    width: int
    height: int
    vehicles: list[Sighting]
    chosen: int = Field(description="Which of them was searched for. Send another's `box` to search for that.")


class Candidates(BaseModel):
    items: list[Match] = Field(description="The most alike first; without a picture, the newest.")
    next: int | None = Field(default=None, description="Without a picture: pass it as `after` for the next page.")
    unknown: list[Match] = Field(description="Refused only because their colour, type or category is unknown.")
    unknown_next: int | None = None
    other_trips: list[Match] = Field(default=[], description="On linked cameras, at times that fit no link.")
    picture: Subject | None = None
    notes: list[str] = []


class Step(Match):
    travel_seconds: float | None = Field(description="Since it left the step before.")
    alternatives: list[Match] = Field(description="Others on that camera that would fit too.")


class Journey(BaseModel):
    steps: list[Step] = Field(description="In order of time. The vehicle itself has no score.")
    score: float | None = Field(description="The mean of the steps' scores.")
    linked: bool = Field(description="Whether links between cameras have been applied.")
    notes: list[str]


class Link(Input):
    """How long it takes from leaving one camera's view to entering another's."""

    from_camera: Name
    to_camera: Name
    min_seconds: float = Field(default=0, ge=0, description="0 also lets both cameras see a vehicle at once.")
    max_seconds: float = Field(gt=0, le=_DAY_SECONDS)
    both_ways: bool = False

    @model_validator(mode="after")
    def _is_a_way(self) -> Self:
        if self.from_camera == self.to_camera:
            raise ValueError("a link joins two different cameras")
        if self.min_seconds > self.max_seconds:
            raise ValueError("min_seconds is over max_seconds")
        return self

    @property
    def ways(self) -> list[tuple[str, str]]:
        return [(self.from_camera, self.to_camera), (self.to_camera, self.from_camera)][: 1 + self.both_ways]


class Links(Input):
    items: list[Link] = Field(max_length=5000)

    @model_validator(mode="after")
    def _each_way_once(self) -> Self:
        seen = set()
        for way in (way for link in self.items for way in link.ways):
            if way in seen:
                raise ValueError("the way from {} to {} is given twice".format(*way))
            seen.add(way)
        return self


class CountedQuery(CountQuery):
    min_speed_kmh: float | None = Field(default=None, ge=0, le=1000)
    max_speed_kmh: float | None = Field(default=None, ge=0, le=1000, description="Under this speed.")
    after: Seq | None = Field(default=None, description="A page's `next`.")
    limit: int = Field(default=100, ge=1, le=1000)


class CountedVehicle(BaseModel):
    time: datetime = Field(description="At which it counts. One that counts twice is listed twice.")
    vehicle: StoredVehicle


class CountedVehicles(BaseModel):
    of: Measure
    count: int = Field(description="On all pages together: the report's own number.")
    items: list[CountedVehicle]
    missing: int = Field(description="Counted on this page, but deleted since.")
    next: int | None
