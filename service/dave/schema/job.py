"""Jobs: slow work, done in the background at low priority."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from dave.schema.base import Input
from dave.schema.counts import CountQuery
from dave.schema.filters import Seq
from dave.schema.rules import Rules

JobKind = Literal["adapt", "recount", "embed"]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]
UNFINISHED: tuple[JobState, ...] = ("queued", "running")


class Job(BaseModel):
    id: int
    kind: JobKind
    camera: str | None = Field(description="Null unless it is about one camera.")
    order: dict[str, Any] = Field(description="What was asked for.")
    state: JobState
    stage: str | None = Field(description="What it is doing, or was doing last, for people.")
    progress: float = Field(description="0..1. An adaptation goes through that twice: gathering, then learning.")
    result: dict[str, Any] | None
    error: str | None
    created: datetime
    started: datetime | None
    ended: datetime | None


class RecountOrder(BaseModel):
    query: CountQuery
    rules: Rules


class JobQuery(Input):
    camera: str | None = None
    kind: JobKind | None = None
    state: JobState | None = None
    after: Seq | None = Field(default=None, description="A page's `next`.")
    limit: int = Field(default=100, ge=1, le=1000)
