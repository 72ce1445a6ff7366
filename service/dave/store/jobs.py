"""The jobs. This table is the truth about them: the jobs workers follow it."""

import time
import zlib
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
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
"""A job that was running each time that its worker died may be what kills it, by taking all the memory."""
MAX_WAITING = 32
"""Unfinished jobs of one kind, of those that the number of cameras does not bound."""

jobs = Table(
    "jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("camera", Text),
    # Set if the job works on that camera's source: it then has the camera to itself, and ends with the source.
    Column("generation", BigInteger),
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
    Column("worker", Text),
    Column("beats", BigInteger),
    Index("jobs_by_state", "state"),
    sqlite_autoincrement=True,
)
outputs = Table(
    "job_outputs",
    metadata,
    Column("job", BigInteger, primary_key=True, autoincrement=False),
    Column("body", LargeBinary, nullable=False),
)
_running = jobs.c.state == "running"
_unfinished = jobs.c.state.in_(UNFINISHED)
_REQUEUE = update(jobs).where(_running).values(state="queued", worker=None)
_PENDING = (
    select(jobs, cameras.c.id.label("present"))
    .select_from(jobs.outerjoin(cameras, cameras.c.generation == jobs.c.generation))
    .where(_unfinished)
    .order_by(jobs.c.id)
)


class BusyError(DaveError):
    pass


class Pending(NamedTuple):
    job: Job
    orphaned: bool
    """The source that it works on is gone."""
    worker: str | None
    beats: int | None
    """Its worker raises this while it lives. It is no time, as machines' clocks may differ."""


def _as_job(row: Row[Any]) -> Job:
    return Job.model_validate(row, from_attributes=True)


def check_idle(connection: Connection, camera_id: str) -> None:
    at_work = select(jobs.c.id).where(jobs.c.camera == camera_id, jobs.c.generation.is_not(None), _unfinished)
    if busy := connection.scalar(at_work):
        raise BusyError(f"job {busy} is at work on camera {camera_id!r}; wait for it, or cancel it")


def end_job(connection: Connection, job_id: int, state: JobState, **news: object) -> bool:
    """False if it was over already: the first word on a job is the last."""
    values = {"state": state, "ended": time.time(), **news, **({"progress": 1} if state == "done" else {})}
    return bool(connection.execute(update(jobs).where(jobs.c.id == job_id, _unfinished), values).rowcount)


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        kind: JobKind,
        stored: StoredCamera | None,
        order: dict[str, Any],
        *,
        about: str | None = None,
        sole: bool = False,
    ) -> Job:
        """A `stored` camera has one job at a time, as has a `sole` kind. `about` names a camera that is not held."""
        camera, generation = (stored.camera.id, stored.generation) if stored else (about, None)
        values = {"kind": kind, "camera": camera, "generation": generation, "order": order}
        waiting = select(func.count()).where(jobs.c.kind == kind, _unfinished)
        with self._database.write() as connection:
            if stored:
                check_idle(connection, stored.camera.id)
            elif (count := connection.execute(waiting).scalar_one()) >= (1 if sole else MAX_WAITING):
                raise BusyError(f"unfinished {kind} jobs: {count}, which is the most; wait for one, or cancel it")
            statement = insert(jobs).values(**values, state="queued", progress=0, crashes=0, created=time.time())
            return _as_job(connection.execute(statement.returning(jobs)).one())

    def get(self, job_id: int) -> Job | None:
        with self._database.read() as connection:
            row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
        return _as_job(row) if row else None

    def page(self, query: JobQuery) -> Page[Job]:
        """Newest first."""
        wanted = query.model_dump(include={"camera", "kind", "state"}, exclude_none=True)
        statement = select(jobs).filter_by(**wanted).order_by(jobs.c.id.desc()).limit(query.limit + 1)
        with self._database.read() as connection:
            rows = connection.execute(statement.where(jobs.c.id < query.after) if query.after else statement).all()
        more = len(rows) > query.limit
        return Page[Job](items=[_as_job(row) for row in rows[: query.limit]], next=rows[-2].id if more else None)

    def counts(self) -> dict[str, int]:
        with self._database.read() as connection:
            return dict(connection.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state)).tuples().all())

    def unfinished(self) -> list[Pending]:
        """Oldest first."""
        with self._database.read() as connection:
            return [
                Pending(_as_job(row), row.generation is not None and not row.present, row.worker, row.beats)
                for row in connection.execute(_PENDING)
            ]

    def start(self, job_id: int, worker: str) -> bool:
        """False if another worker was quicker."""
        statement = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "queued")
        values = {
            "state": "running",
            "worker": worker,
            "beats": 0,
            "started": func.coalesce(jobs.c.started, time.time()),
        }
        with self._database.write() as connection:
            return bool(connection.execute(statement.values(values)).rowcount)

    def beat(self, worker: str) -> None:
        with self._database.write() as connection:
            connection.execute(update(jobs).where(jobs.c.worker == worker, _running).values(beats=jobs.c.beats + 1))

    def report(self, job_id: int, stage: str, progress: float) -> None:
        with self._database.write() as connection:
            connection.execute(
                update(jobs).where(jobs.c.id == job_id, _unfinished), {"stage": stage, "progress": progress}
            )

    def end(self, job_id: int, state: JobState, **news: object) -> bool:
        with self._database.write() as connection:
            return end_job(connection, job_id, state, **news)

    def fail(self, job_id: int, worker: str | None, cause: str) -> bool:
        """Unless the job has passed to another worker, as it does while one is paused."""
        with self._database.write() as connection:
            holder = connection.scalar(select(jobs.c.worker).where(jobs.c.id == job_id))
            return holder == worker and end_job(connection, job_id, "failed", error=cause)

    def conclude(self, job_id: int, result: dict[str, Any], output: bytes) -> None:
        """End a job that leaves more than lists of jobs should carry."""
        body = zlib.compress(output)
        with self._database.write() as connection:
            if end_job(connection, job_id, "done", result=result):
                connection.execute(insert(outputs).values(job=job_id, body=body))

    def output(self, job_id: int) -> bytes | None:
        with self._database.read() as connection:
            body = connection.scalar(select(outputs.c.body).where(outputs.c.job == job_id))
        return zlib.decompress(body) if body else None

    def release(self, worker: str) -> None:
        """Queue a stopping worker's jobs again. They keep their stage and progress, to go on from."""
        with self._database.write() as connection:
            connection.execute(_REQUEUE.where(jobs.c.worker == worker))

    def recover(self, seen: Pending) -> None:
        """The same for a job whose worker has died, unless it has given a sign of life since it was `seen`."""
        silent = _REQUEUE.where(jobs.c.id == seen.job.id, jobs.c.worker == seen.worker, jobs.c.beats == seen.beats)
        with self._database.write() as connection:
            crashes = connection.scalar(silent.values(crashes=jobs.c.crashes + 1).returning(jobs.c.crashes))
            if crashes and crashes >= MAX_CRASHES:
                end_job(connection, seen.job.id, "failed", error=f"the service died {crashes} times while it ran")
