"""A source before it is a camera: one that is tried out, or a recording that was uploaded."""

from datetime import datetime

from pydantic import BaseModel, Field


class Trial(BaseModel):
    """A frame of a source, or the reason why there is none."""

    ok: bool
    error: str | None = None
    picture: str | None = Field(default=None, description="A JPEG at full size, in base64.")
    width: int | None = None
    height: int | None = None
    fps: float | None = Field(default=None, description="As the source states it.")
    codec: str | None = None
    recording: bool = Field(default=False, description="It is a file, and not a live stream.")
    seconds: float | None = Field(default=None, description="A file's stated length.")


class Upload(BaseModel):
    name: str = Field(description="The name that was sent, made safe and unique.")
    url: str = Field(description="Give it to a camera to have the recording analysed.")
    bytes: int
    modified: datetime
    cameras: list[str] = Field(description="Those that have it as their source.")
