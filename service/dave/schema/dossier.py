"""What the recorder knows of a vehicle. It is stored with each batch, so a new recorder carries on from it."""

from typing import Any

from pydantic import BaseModel, model_validator

from dave.schema.entries import ExitReason, Happening, Movement, Scores
from dave.schema.geometry import Box


class Evidence(BaseModel):
    time: float
    quality: float
    scores: Scores
    aln: str = ""
    """The version that scored it."""

    @property
    def worth(self) -> float:
        """A crop that misses the vehicle has nothing to say about it, however sharp."""
        return (self.quality + 1e-6) * (self.scores.vehicle + 1e-3)


class Dossier(BaseModel):
    id: str
    first_seen: float
    last_seen: float
    already_present: bool
    box: Box
    models: str
    revision: int = 0
    evidence: list[Evidence] = []
    shown: list[int] = []
    """For each of its stored crops, by number, which of `evidence` that is."""
    held: dict[str, Happening] = {}
    """By event id, until the vehicle is verified."""
    first_box: Box | None = None
    travelled: bool = False
    """Whether it has ever been clear of its first box."""
    verified: bool = False
    exit_reason: ExitReason | None = None
    zones: dict[str, float] = {}
    """Those that it is in, and since when."""
    visited: list[str] = []
    """The zones that it has been in."""
    speed_kmh: float | None = None
    movement: Movement | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_earlier_versions(cls, given: dict[str, Any]) -> dict[str, Any]:
        """They stored every crop."""
        return given if "shown" in given else given | {"shown": list(range(len(given.get("evidence", ()))))}
