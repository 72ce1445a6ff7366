"""Seeing and cancelling jobs."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query

from dave.api.access import ADMIN_ONLY
from dave.api.service import Served
from dave.schema.event import Page
from dave.schema.job import Job, JobQuery
from dave.store.jobs import Jobs

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

JobId = Annotated[int, Path(ge=0, lt=2**63)]


@router.get("")
def list_jobs(service: Served, query: Annotated[JobQuery, Query()]) -> Page[Job]:
    """Newest first."""
    return Jobs(service.database).page(query)


@router.get("/{job_id}")
def get_job(service: Served, job_id: JobId) -> Job:
    if not (job := Jobs(service.database).get(job_id)):
        raise HTTPException(404, f"there is no job {job_id}")
    return job


@router.post("/{job_id}/cancel", dependencies=ADMIN_ONLY)
def cancel_job(service: Served, job_id: JobId) -> Job:
    """From this reply on it changes no weights, and gives no report. Frames that it has gathered are kept."""
    Jobs(service.database).end(job_id, "cancelled")
    if (job := get_job(service, job_id)).state != "cancelled":
        raise HTTPException(409, f"job {job_id} is over: {job.state}")
    return job
