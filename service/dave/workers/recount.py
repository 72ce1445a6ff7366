"""The job that recounts stored paths."""

from functools import partial
from pathlib import Path

from pydantic_core import to_json

from dave.pipeline.learning import Report
from dave.reports.counts import count
from dave.schema.job import Job, RecountOrder
from dave.store.database import Database
from dave.store.jobs import Jobs
from dave.workers.turns import turn


def recount(job: Job, scratch: Path, report: Report, *, database: Database) -> None:
    order = RecountOrder.model_validate(job.order)
    report("waiting for its turn", 0)
    with turn(scratch, "recounting"):  # A large one takes every core.
        report("recounting", 0)
        counts = count(database, order.query, order.rules, progress=partial(report, "recounting"))
    Jobs(database).conclude(job.id, {"rows": len(counts["items"]), "notes": counts["notes"]}, to_json(counts))
