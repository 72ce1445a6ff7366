"""How the whole service is doing, as `GET /v1/system` gives it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Severity = Literal["warning", "critical"]
WorkerState = Literal["working", "standby", "down"]
DiskState = Literal["ok", "low", "full"]


class Alert(BaseModel):
    name: str = Field(description="The Prometheus rule for the same condition.")
    severity: Severity
    message: str = Field(description="What is wrong, and what to do about it.")
    cameras: list[str] = Field(default=[], description="The first of the cameras concerned.")


class WorkerView(BaseModel):
    kind: str = Field(description="ingest, aln, recorder, notifier, jobs or api.")
    instance: str | None = Field(description="Null where no worker of this kind has reported.")
    state: WorkerState
    last_seen: datetime | None = None
    device: str | None = Field(default=None, description="Where its networks run.")
    cameras: int | None = Field(default=None, description="How many an ingest worker runs.")


class QueueView(BaseModel):
    name: str
    depth: int = Field(description="Entries not yet acknowledged.")
    age_seconds: float = Field(description="Of the oldest of them.")


class Frames(BaseModel):
    """Over the last 30 to 60 seconds."""

    analysed_per_second: float
    dropped_per_second: float
    dropped_share: float = Field(description="0..1")


class CameraFrames(Frames):
    camera: str


class Latency(BaseModel):
    """Over the last 30 to 60 seconds. The percentiles are interpolated in a histogram's buckets."""

    stage: str = Field(description="decode and ingest: a frame. aln and recorder: a batch. total: frame to database.")
    mean_ms: float
    p50_ms: float
    p95_ms: float


class DiskView(BaseModel):
    state: DiskState = Field(description="`low`: crops are not stored. `full`: nor are records.")
    used_bytes: int = Field(description="By the database.")
    free_bytes: int | None = Field(description="Null where the database's disk cannot be seen.")
    total_bytes: int | None
    growth_bytes_per_day: float | None
    days_until_full: float | None = Field(description="Null until it is known, and while the database does not grow.")


class System(BaseModel):
    time: datetime
    version: str
    status: Literal["ok", Severity] = Field(description="The worst of the alerts.")
    alerts: list[Alert] = Field(description="The worst first.")
    device: str | None = Field(description="Where the workers run the networks: cpu, cuda, or `cpu, cuda`.")
    database: str = Field(description="sqlite or postgresql.")
    cameras: dict[str, int] = Field(description="How many are in each state.")
    workers: list[WorkerView]
    queues: list[QueueView]
    set_aside: int = Field(description="Entries that could not be processed.")
    frames: Frames
    dropping: list[CameraFrames] = Field(description="The cameras that drop most frames, ten at most.")
    latency: list[Latency] = Field(description="Without the stages that have had no work lately.")
    clients: dict[str, int] = Field(description="Of the WebSockets, `events` and `live`.")
    disk: DiskView | None = Field(description="Null while the database does not answer.")
