"""The jobs worker: runs each job in a process of its own, at low priority, for as long as the table wants it."""

import logging
import os
import shutil
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from dave.bus.bus import Bus, BusError
from dave.pipeline.learning import Report
from dave.pipeline.models import Models
from dave.schema.camera import Camera
from dave.schema.job import Job, JobKind
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.store.jobs import Jobs
from dave.workers.adaptation import adapt_camera
from dave.workers.process import Child, Stop, stop_all
from dave.workers.reporter import Reporter
from dave_models.errors import DaveError

Task = Callable[[Job, Camera, Path, Report], None]
"""Does a job, with an empty folder for its files. It ends the job as done, or raises `DaveError`."""

MAX_RUNNING = 16
_NICENESS = 15
"""Not the lowest: a job holds the database's write lock for moments, and the recorder must not wait long for it."""
_POLL_SECONDS, _GRACE_SECONDS = 0.25, 1
_ORPHANED = "its camera was deleted, or given another URL"

log = logging.getLogger(__name__)


def _reporter(jobs: Jobs, job: Job) -> Report:
    """Writes once a second at most, and at each new stage."""
    written = ("", 0.0)

    def report(stage: str, progress: float) -> None:
        nonlocal written
        if stage != written[0] or time.monotonic() - written[1] >= 1:
            written = stage, time.monotonic()
            jobs.report(job.id, stage, round(progress, 4))

    return report


def _death(status: int | None) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, perhaps for lack of memory"
    return f"its process stopped with status {status}; the service's log may say why"


class Foreman:
    def __init__(self, database: Database, scratch: Path, tasks: Mapping[JobKind, Task]) -> None:
        self._database, self._jobs, self._scratch, self._tasks = database, Jobs(database), scratch, tasks
        self._children: dict[int, Child] = {}
        self._jobs.requeue(crashed=True)
        shutil.rmtree(scratch, ignore_errors=True)

    def tend(self) -> None:
        for job_id, child in self._children.items():
            if not child.alive:
                self._fail(job_id, _death(child.status))
        unfinished = self._jobs.unfinished()
        for job in (job for job, has_camera in unfinished if not has_camera):
            self._fail(job.id, _ORPHANED)
        wanted = {job.id: job for job, has_camera in unfinished if has_camera}
        self._dismiss(self._children.keys() - wanted.keys())
        for job in wanted.values():
            if job.state == "queued" and len(self._children) < MAX_RUNNING and self._jobs.start(job.id):
                child = Child(f"job {job.id}", partial(self._work, job), before_fork=self._database.disconnect)
                self._children[job.id] = child
                child.tend()  # Once, as a job that died would only die again.

    def close(self) -> None:
        self._dismiss(set(self._children))
        self._jobs.requeue(crashed=False)

    def _dismiss(self, job_ids: set[int]) -> None:
        stop_all([self._children.pop(job_id) for job_id in job_ids], _GRACE_SECONDS)
        for job_id in job_ids:
            shutil.rmtree(self._scratch / str(job_id), ignore_errors=True)

    def _fail(self, job_id: int, cause: str) -> None:
        if self._jobs.end(job_id, "failed", error=cause):
            log.error("job %d failed: %s", job_id, cause)

    def _work(self, job: Job) -> None:
        os.nice(max(0, _NICENESS - os.nice(0)))
        try:
            (folder := self._scratch / str(job.id)).mkdir(parents=True)
            if not (stored := Cameras(self._database).get(job.camera)):
                raise DaveError(_ORPHANED)
            self._tasks[job.kind](job, stored.camera, folder, _reporter(self._jobs, job))
        except (DaveError, OSError) as error:
            self._fail(job.id, str(error))


def run(bus: Bus, database: Database, models: Models, scratch: Path, stop: Stop) -> None:
    reporter = Reporter(bus, "jobs")
    foreman = Foreman(database, scratch, {"adapt": partial(adapt_camera, database=database, models=models)})
    try:
        while not stop:
            foreman.tend()
            with suppress(BusError):  # Jobs need no Redis, and would lose their work if this process started again.
                reporter.beat()
            time.sleep(_POLL_SECONDS)
    finally:
        foreman.close()
