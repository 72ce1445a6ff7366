"""Jobs: slow work, done in the background at low priority."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from dave.schema.base import Input
from dave.schema.filters import Seq

JobKind = Literal["adapt"]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]
UNFINISHED: tuple[JobState, ...] = ("queued", "running")


class Job(BaseModel):
    id: int
    kind: JobKind
    camera: str
    order: dict[str, Any] = Field(description="What was asked for.")
    state: JobState
    stage: str | None = Field(description="What it is doing, or was doing last, for people.")
    progress: float = Field(description="0..1. An adaptation goes through that twice: gathering, then learning.")
    result: dict[str, Any] | None
    error: str | None
    created: datetime
    started: datetime | None
    ended: datetime | None


class JobQuery(Input):
    camera: str | None = None
    state: JobState | None = None
    after: Seq | None = Field(default=None, description="A page's `next`.")
    limit: int = Field(default=100, ge=1, le=1000)
