"""What the recorder knows of a vehicle. It is stored with each batch, so a new recorder carries on from it."""

from pydantic import BaseModel

from dave.schema.entries import ExitReason, Happening, Movement, Scores
from dave.schema.geometry import Box


class Evidence(BaseModel):
    time: float
    quality: float
    scores: Scores


class Dossier(BaseModel):
    id: str
    first_seen: float
    last_seen: float
    already_present: bool
    box: Box
    models: str
    revision: int = 0
    evidence: list[Evidence] = []
    held: dict[str, Happening] = {}
    """By event id, until the vehicle is verified."""
    first_box: Box | None = None
    travelled: bool = False
    """Whether it has ever been clear of its first box."""
    verified: bool = False
    exit_reason: ExitReason | None = None
    zones: dict[str, float] = {}
    """Those that it is in, and since when."""
    speed_kmh: float | None = None
    movement: Movement | None = None
