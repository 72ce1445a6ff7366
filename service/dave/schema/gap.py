"""What a follower of the event log is told in place of events that are gone, through retention or with a restore."""

from typing import Literal

from pydantic import BaseModel, Field


class Gap(BaseModel):
    kind: Literal["gap"] = "gap"
    after: int = Field(description="The follower's cursor.")
    seq: int = Field(description="Events up to this one may be missing. It is the new cursor.")

    def __str__(self) -> str:
        return f"events from seq {self.after + 1} to {self.seq} are gone, through retention or a restore"
