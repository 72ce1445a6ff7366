"""What each worker posts about itself, once a second."""

from pydantic import BaseModel

from dave.schema.camera import Status

WORKERS = ("ingest", "aln", "recorder", "notifier", "jobs")
STALE_SECONDS = 15
"""A worker that has posted nothing for this long is not working."""


class Family(BaseModel):
    """One Prometheus metric: its samples are name, labels and value."""

    name: str
    help: str
    type: str
    samples: list[tuple[str, dict[str, str], float]]


class Report(BaseModel):
    time: float
    metrics: list[Family]
    status: Status | None = None
