"""What users receive: vehicles and events."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from dave.schema.camera import Fault, Origin
from dave.schema.entries import EndReason, ExitReason, Movement, VehicleKind
from dave.schema.geometry import Box, Direction, PathPoint

Kind = Literal[VehicleKind, "camera.online", "camera.offline", "camera.degraded"]
Item = TypeVar("Item")


class Attribute(BaseModel):
    value: str = Field(description="`unknown` where the picture cannot tell.")
    confidence: float = Field(description="Of the best guess, 0..1, even where that is withheld.")


class Appearance(BaseModel):
    confidence: float = Field(description="That this is a vehicle at all.")
    pose: Attribute
    color: Attribute
    type: Attribute
    category: Attribute


class Sighting(Appearance):
    box: Box = Field(description="x1, y1, x2, y2 in 0..1 of the picture, origin top left.")


class Vehicle(Sighting):
    id: str
    camera: str
    simulated: bool
    first_seen: datetime
    last_seen: datetime
    already_present: bool = Field(description="It was there when the camera's run began, so it is no arrival.")
    exit_reason: ExitReason | None = Field(description="Null while it is in view.")
    crops: int = Field(description="How many there are under /v1/vehicles/{id}/crops/, from 0.")
    best_crop: int = Field(default=0, description="The number of the clearest.")
    speed_kmh: float | None = Field(default=None, description="Known at its exit, on a calibrated camera.")
    movement: Movement | None = Field(default=None, description="Known at its exit, on a camera with legs.")


class StoredVehicle(Vehicle):
    kept: bool = Field(description="It is marked to outlast retention.")
    scene: bool = Field(description="There is a picture under /v1/vehicles/{id}/scene.")


class VehicleDetail(StoredVehicle):
    scene_time: datetime | None = None
    scene_box: Box | None = Field(default=None, description="Where it is in that picture.")
    path: list[PathPoint] = Field(description="Unix seconds, x and y of the box's bottom centre, its width and height.")


class Trail(BaseModel):
    id: str
    category: str
    color: str
    first_seen: datetime
    last_seen: datetime
    path: list[PathPoint]


class Event(Origin):
    id: str
    seq: int = Field(default=0, description="Rises in the order in which events were stored.")
    kind: Kind
    time: datetime = Field(description="Of the frame.")
    models: str = Field(description="The versions of the FVPN and the ALN.")
    vehicle: Vehicle | None = None
    reason: ExitReason | EndReason | Fault | None = None
    error: str | None = None
    line: str | None = None
    direction: Direction | None = None
    direction_name: str | None = Field(default=None, description="The line's name for `direction`, or `direction`.")
    speed_kmh: float | None = Field(default=None, description="At the line, on a calibrated camera.")
    zone: str | None = None
    dwell_seconds: float | None = Field(default=None, description="How long it was in the zone that it left.")
    occupancy: int | None = Field(default=None, description="The vehicles in the zone after this event.")


class AnnotatedPicture(BaseModel):
    width: int
    height: int
    models: str
    vehicles: list[Sighting]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: int | str | None = Field(description="Pass it as `after` for the next page. Null on the last.")
