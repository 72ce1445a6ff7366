"""Runs: each unbroken stretch of a camera's work has an epoch, which is part of its vehicles' ids."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Row, insert, select

from dave.schema.address import masked, without_login
from dave.schema.camera import Origin
from dave.store.cameras import StoredCamera
from dave.store.database import Database
from dave.store.tables import runs


class Reading(BaseModel):
    """How a file is being read, kept so that reading it again gives the same entries."""

    fingerprint: str
    """Of all else that the entries depend on."""
    start: float
    done_until: float = -1
    """Frames up to this time belong to an earlier run."""
    file: str | None = None
    """The recording's path or URL, without its login."""


@dataclass
class Run:
    epoch: int
    generation: int
    origin: Origin
    reading: Reading | None
    next_number: int
    last_time: float | None
    closed: bool


def as_run(row: Row[Any]) -> Run:
    reading = Reading.model_validate(row.reading) if row.reading else None
    origin = Origin.model_validate(row.origin)
    return Run(row.epoch, row.generation, origin, reading, row.next_number, row.last_time, row.closed)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, stored: StoredCamera, reading: Reading | None = None) -> Run:
        values = {
            "camera": stored.camera.id,
            "generation": stored.generation,
            "origin": stored.camera.origin.model_dump(mode="json"),
            "reading": reading.model_dump() | {"file": masked(without_login(stored.camera.url))} if reading else None,
        }
        with self._database.write() as connection:
            statement = insert(runs).values(**values, next_number=0, closed=False).returning(runs)
            return as_run(connection.execute(statement).one())

    def last_reading(self, stored: StoredCamera) -> Run | None:
        """The latest run over this camera's file."""
        query = select(runs).where(runs.c.camera == stored.camera.id, runs.c.generation == stored.generation)
        with self._database.read() as connection:
            row = connection.execute(query.where(runs.c.reading.is_not(None)).order_by(runs.c.epoch.desc())).first()
        return as_run(row) if row else None

    def being_read(self) -> set[int]:
        """The generations of the cameras whose file has been begun and not finished."""
        with self._database.read() as connection:
            return set(connection.scalars(select(runs.c.generation).where(~runs.c.closed, runs.c.reading.is_not(None))))

    def is_closed(self, epoch: int) -> bool:
        with self._database.read() as connection:
            return bool(connection.scalar(select(runs.c.closed).where(runs.c.epoch == epoch)))
