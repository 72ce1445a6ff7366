"""What travels through the queues. Entries outlive a restart, so a change here needs a new `format`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from dave.schema.geometry import Box, PathPoint

ExitReason = Literal["left", "lost", "interrupted"]
EndReason = Literal["finished", "stopped", "error"]
Direction = Literal["forward", "backward"]


class Crop(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    time: float
    box: Box
    quality: float
    monochrome: bool
    jpeg: bytes


class Happening(BaseModel):
    """An event to be, once its vehicle is verified."""

    kind: Literal["vehicle.entered", "vehicle.exited", "line.crossed"]
    time: float
    box: Box
    reason: ExitReason | None = None
    line: str | None = None
    direction: Direction | None = None


class _Entry(BaseModel):
    format: Literal[1] = 1
    camera: str
    epoch: int
    number: int
    """Counts a run's entries from 0. The recorder applies them in this order, each once."""
    time: float
    fvpn: str


class Candidate(_Entry):
    """News of a track, with only the crops and the stretch of path that are new."""

    kind: Literal["candidate"] = "candidate"
    vehicle_id: str
    revision: int
    first_seen: float
    last_seen: float
    already_present: bool
    box: Box
    happenings: list[Happening]
    crops: list[Crop]
    path: list[PathPoint]


class RunReport(_Entry):
    """A run began, analysed the span from `since` to `time`, or ended."""

    kind: Literal["began", "analysed", "ended"]
    since: float | None = None
    reason: EndReason | None = None
    error: str | None = None


Entry = Annotated[Candidate | RunReport, Field(discriminator="kind")]


class Scores(BaseModel):
    """The ALN's word on one crop: the chance that it is a vehicle, and of each value of each attribute."""

    vehicle: float
    attributes: dict[str, dict[str, float]]


class Observation(BaseModel):
    """An entry that has passed the ALN, with scores for each of its crops."""

    entry: Entry
    scores: list[Scores]
    aln: str
