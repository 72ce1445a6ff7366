"""Which files a camera's surveys have read."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pydantic import BaseModel, Field
from sqlalchemy import select, update

from dave.store.database import Database
from dave.store.runs import Reading, Run, as_run
from dave.store.tables import events, runs, vehicles


class StoredClip(BaseModel, frozen=True):
    name: str
    """Without its folder, which may move."""
    size: int
    start: float
    end: float
    damage: str | None = None


class SurveyReading(Reading):
    clips: list[StoredClip] = Field(default=[])
    """Those that have been read to their end."""
    search: str
    """A digest of what the vehicles' paths depend on."""
    rules: str
    """A digest of the rules that were applied to them."""


@dataclass(frozen=True)
class SurveyRun:
    run: Run
    reading: SurveyReading


def survey_runs(database: Database, camera_id: str) -> list[SurveyRun]:
    """Oldest first."""
    query = select(runs).where(runs.c.camera == camera_id, runs.c.reading.is_not(None)).order_by(runs.c.epoch)
    with database.read() as connection:
        rows = [row for row in connection.execute(query) if "clips" in row.reading]
    return [SurveyRun(as_run(row), SurveyReading.model_validate(row.reading)) for row in rows]


def save_reading(database: Database, epoch: int, reading: SurveyReading) -> None:
    with database.write() as connection:
        connection.execute(update(runs).where(runs.c.epoch == epoch), {"reading": reading.model_dump()})


def vehicle_events(database: Database, epochs: Collection[int]) -> Iterator[str]:
    """Those of these runs, as JSON."""
    joined = events.join(vehicles, vehicles.c.id == events.c.vehicle)
    query = select(events.c.body).select_from(joined).where(vehicles.c.epoch.in_(epochs)).order_by(events.c.seq)
    with database.read() as connection:
        yield from connection.scalars(query)
