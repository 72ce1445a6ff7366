"""What travels through the queues. Entries outlive a restart, so a change here needs a new `format`."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from dave.schema.camera import Fault
from dave.schema.geometry import Box, Direction, PathPoint
from dave.schema.rules import Roster

ExitReason = Literal["left", "lost", "interrupted"]
EndReason = Literal["finished", "stopped", "error"]
VehicleKind = Literal[
    "vehicle.entered",
    "vehicle.exited",
    "line.crossed",
    "zone.entered",
    "zone.exited",
    "vehicle.stopped",
    "vehicle.wrong_way",
]


class _Binary(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Crop(_Binary):
    time: float
    box: Box
    quality: float
    monochrome: bool
    jpeg: bytes
    """Empty if it is not to be stored."""


class Scene(_Binary):
    """A whole frame, and where one vehicle is in it."""

    time: float
    box: Box
    jpeg: bytes


class Movement(BaseModel):
    """The way that a vehicle took through a junction."""

    from_leg: str | None = Field(description="Null if it was not seen coming by any leg.")
    to_leg: str | None = Field(description="Null if it was not seen leaving by any leg.")
    time: datetime = Field(description="When it left `from_leg`, or else when it was first seen.")


class Happening(BaseModel):
    """An event to be, once its vehicle is verified."""

    kind: VehicleKind
    time: float
    box: Box
    reason: ExitReason | None = None
    line: str | None = None
    direction: Direction | None = None
    direction_name: str | None = None
    zone: str | None = None
    dwell_seconds: float | None = None
    speed_kmh: float | None = None
    movement: Movement | None = None


class _Entry(BaseModel):
    format: Literal[1, 2, 3] = 3
    """Older ones merely lack things: 2 added zones, speeds, movements and rosters; 3, scenes, embeddings and faults."""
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
    scene: Scene | None = None


class RunReport(_Entry):
    """A run began, analysed the span from `since` to `time`, has had a faulty picture since `since`, or ended."""

    kind: Literal["began", "analysed", "degraded", "recovered", "ended"]
    since: float | None = None
    roster: Roster | None = None
    """The rules in force during the span."""
    reason: EndReason | Fault | None = None
    error: str | None = None

    def event_id(self, kind: Literal["began", "degraded", "recovered", "ended"]) -> str:
        once = f"{self.camera}-{self.epoch}.{kind}"
        return once if kind in ("began", "ended") else f"{once}.{self.number}"


Entry = Annotated[Candidate | RunReport, Field(discriminator="kind")]


class Scores(_Binary):
    """The ALN's word on one crop: the chance that it is a vehicle, and of each value of each attribute."""

    vehicle: float
    attributes: dict[str, dict[str, float]]
    embedding: bytes | None = None
    """As `schema.vectors` packs it."""


class Observation(BaseModel):
    """An entry that has passed the ALN, with scores for each of its crops."""

    entry: Entry
    scores: list[Scores]
    aln: str

    def drop_pictures(self, *, stand_in: bytes = b"") -> None:
        """Its vehicle's records and embedding will be stored all the same. A crop with a `stand_in` still counts."""
        if isinstance(self.entry, Candidate):
            self.entry.scene = None
            for crop in self.entry.crops:
                crop.jpeg = stand_in
