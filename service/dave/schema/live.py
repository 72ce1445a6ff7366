"""A frame's boxes, for those who watch a camera live."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from dave.schema.geometry import Box

PictureSize = Literal["small", "large"]
Feed = Literal["boxes", "previews", "snapshots", PictureSize]
"""What a camera's process publishes, each only while somebody listens to it."""


class LiveBox(BaseModel):
    id: str = Field(description="The vehicle's id, should the ALN verify it.")
    box: Box
    score: float


class LiveFrame(BaseModel):
    camera: str
    frame: int
    time: datetime
    width: int
    height: int
    vehicles: list[LiveBox]
    preview: str | None = Field(default=None, description="This frame as a JPEG, in base64.")

    def with_picture(self, jpeg: bytes) -> bytes:
        """One line of JSON and then the JPEG, so that boxes and picture cannot part."""
        return b"%s\n%s" % (self.model_dump_json(exclude={"preview"}).encode(), jpeg)
