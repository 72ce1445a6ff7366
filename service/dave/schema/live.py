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
        """The JSON's length in four bytes, big-endian, the JSON and the JPEG: so boxes and picture cannot part."""
        text = self.model_dump_json(exclude={"preview"}).encode()
        return len(text).to_bytes(4) + text + jpeg
