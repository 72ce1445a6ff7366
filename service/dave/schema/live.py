"""A frame's boxes, for those who watch a camera live."""

from datetime import datetime

from pydantic import BaseModel, Field

from dave.schema.geometry import Box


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
