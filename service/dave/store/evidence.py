"""All that is stored of one vehicle."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import select

from dave.schema.address import masked, without_login
from dave.schema.event import VehicleDetail
from dave.schema.search import NoVehicleError
from dave.store.cameras import select_camera
from dave.store.database import Database
from dave.store.history import select_detail
from dave.store.surveys import SurveyReading
from dave.store.tables import crops, events, runs, scenes, vehicles


class Picture(NamedTuple):
    name: str
    time: float
    jpeg: bytes


class Footage(NamedTuple):
    """A recording, and when its first frame was taken."""

    file: str | None
    start: float


@dataclass(frozen=True)
class Evidence:
    vehicle: VehicleDetail
    events: list[str]
    pictures: list[Picture]
    footage: list[Footage]
    """What its run read, in order. Empty for a live camera."""


def evidence_of(database: Database, vehicle_id: str) -> Evidence:
    with database.read() as connection:
        if not (vehicle := select_detail(connection, vehicle_id)):
            raise NoVehicleError(vehicle_id)
        logged = connection.scalars(
            select(events.c.body).where(events.c.vehicle == vehicle_id).order_by(events.c.seq)
        ).all()
        cut = connection.execute(select(crops).where(crops.c.vehicle == vehicle_id).order_by(crops.c.number)).all()
        whole = connection.execute(select(scenes).where(scenes.c.vehicle == vehicle_id)).all()
        own = runs.join(vehicles, vehicles.c.epoch == runs.c.epoch)
        run = connection.execute(select(runs).select_from(own).where(vehicles.c.id == vehicle_id)).one()
        stored = select_camera(connection, vehicle.camera)
    pictures = [Picture(f"crop-{row.number}.jpg", row.time, row.jpeg) for row in cut if row.jpeg]
    pictures += [Picture("scene.jpg", row.time, row.jpeg) for row in whole]
    footage = []
    if run.reading and "clips" in run.reading:
        clips = SurveyReading.model_validate(run.reading).clips
        footage = [Footage(clip.name, clip.start) for clip in clips]
        footage.append(Footage(None, clips[-1].end + 1 if clips else run.reading["start"]))  # It may be reading on.
    elif run.reading:
        # Earlier versions did not note the file, which is then the camera's for as long as that keeps its source.
        source = masked(without_login(stored.camera.url)) if stored and stored.generation == run.generation else None
        footage = [Footage(run.reading.get("file") or source, run.reading["start"])]
    return Evidence(vehicle, list(logged), pictures, footage)
