"""The jobs. This table is the truth about them: the jobs worker follows it."""

import time
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    Row,
    Table,
    Text,
    func,
    insert,
    select,
    update,
)

from dave.schema.event import Page
from dave.schema.job import UNFINISHED, Job, JobKind, JobQuery, JobState
from dave.store.cameras import StoredCamera
from dave.store.database import Database
from dave.store.tables import Serial, cameras, metadata
from dave_models.errors import DaveError

MAX_CRASHES = 3
"""A job that was running each time that the service died may be what kills it, by taking all the memory."""

jobs = Table(
    "jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("camera", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("order", JSON, nullable=False),
    Column("state", Text, nullable=False),
    Column("stage", Text),
    Column("progress", Double, nullable=False),
    Column("result", JSON(none_as_null=True)),
    Column("error", Text),
    Column("crashes", Integer, nullable=False),
    Column("created", Double, nullable=False),
    Column("started", Double),
    Column("ended", Double),
    Index("jobs_by_state", "state"),
    sqlite_autoincrement=True,
)
_unfinished = jobs.c.state.in_(UNFINISHED)


class BusyError(DaveError):
    pass


def _as_job(row: Row[Any]) -> Job:
    return Job.model_validate(row, from_attributes=True)


def check_idle(connection: Connection, camera_id: str) -> None:
    if busy := connection.scalar(select(jobs.c.id).where(jobs.c.camera == camera_id, _unfinished)):
        raise BusyError(f"job {busy} is at work on camera {camera_id!r}; wait for it, or cancel it")


def end_job(connection: Connection, job_id: int, state: JobState, **news: object) -> bool:
    """False if it was over already: the first word on a job is the last."""
    values = {"state": state, "ended": time.time(), **news, **({"progress": 1} if state == "done" else {})}
    return bool(connection.execute(update(jobs).where(jobs.c.id == job_id, _unfinished), values).rowcount)


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, kind: JobKind, stored: StoredCamera, order: dict[str, Any]) -> Job:
        """A camera has one job at a time."""
        values = {"kind": kind, "camera": stored.camera.id, "generation": stored.generation, "order": order}
        with self._database.write() as connection:
            check_idle(connection, stored.camera.id)
            statement = insert(jobs).values(**values, state="queued", progress=0, crashes=0, created=time.time())
            return _as_job(connection.execute(statement.returning(jobs)).one())

    def get(self, job_id: int) -> Job | None:
        with self._database.read() as connection:
            row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
        return _as_job(row) if row else None

    def page(self, query: JobQuery) -> Page[Job]:
        """Newest first."""
        wanted = query.model_dump(include={"camera", "state"}, exclude_none=True)
        statement = select(jobs).filter_by(**wanted).order_by(jobs.c.id.desc()).limit(query.limit + 1)
        with self._database.read() as connection:
            rows = connection.execute(statement.where(jobs.c.id < query.after) if query.after else statement).all()
        more = len(rows) > query.limit
        return Page[Job](items=[_as_job(row) for row in rows[: query.limit]], next=rows[-2].id if more else None)

    def counts(self) -> dict[str, int]:
        with self._database.read() as connection:
            return dict(connection.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state)).tuples().all())

    def unfinished(self) -> list[tuple[Job, bool]]:
        """Oldest first, each with whether its camera is still there, with the same source."""
        joined = jobs.outerjoin(cameras, cameras.c.generation == jobs.c.generation)
        query = select(jobs, cameras.c.id.label("present")).select_from(joined).where(_unfinished).order_by(jobs.c.id)
        with self._database.read() as connection:
            return [(_as_job(row), bool(row.present)) for row in connection.execute(query)]

    def start(self, job_id: int) -> bool:
        statement = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "queued")
        with self._database.write() as connection:
            started = func.coalesce(jobs.c.started, time.time())
            return bool(connection.execute(statement.values(state="running", started=started)).rowcount)

    def report(self, job_id: int, stage: str, progress: float) -> None:
        with self._database.write() as connection:
            connection.execute(
                update(jobs).where(jobs.c.id == job_id, _unfinished), {"stage": stage, "progress": progress}
            )

    def end(self, job_id: int, state: JobState, **news: object) -> bool:
        with self._database.write() as connection:
            return end_job(connection, job_id, state, **news)

    def requeue(self, *, crashed: bool) -> None:
        """For when no job has a process. They keep their stage and progress, to go on from."""
        running = update(jobs).where(jobs.c.state == "running")
        with self._database.write() as connection:
            requeued = running.values(state="queued", crashes=jobs.c.crashes + int(crashed))
            for job_id, crashes in connection.execute(requeued.returning(jobs.c.id, jobs.c.crashes)).all():
                if crashes >= MAX_CRASHES:
                    end_job(connection, job_id, "failed", error=f"the service died {crashes} times while it ran")
