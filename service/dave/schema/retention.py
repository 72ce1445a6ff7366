"""How long vehicles are stored."""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from dave.schema.base import Input

GB = 10**9


class Limits(Input):
    """Null is no limit."""

    max_days: float | None = Field(default=None, gt=0, le=36500, description="From when a vehicle's exit was stored.")
    max_gb: float | None = Field(default=None, gt=0, le=10**6, description="The oldest go first.")


class Retention(Input):
    pictures: Limits = Field(default=Limits(), description="Crops, scenes and embeddings.")
    records: Limits = Field(default=Limits(), description="Vehicles, paths and events. Their pictures go with them.")

    @model_validator(mode="before")
    @classmethod
    def _takes_a_reply_back(cls, given: Any) -> Any:
        if cls is Retention and isinstance(given, dict):
            return {name: value for name, value in given.items() if name != "usage"}
        return given


class Usage(BaseModel):
    """Of the vehicles that retention may remove: those that have exited, and are not kept."""

    pictures_gb: float
    records_gb: float
    vehicles: int
    kept: int = Field(description="How many are marked to outlast retention.")


class RetentionView(Retention):
    usage: Usage


class Marking(Input):
    kept: bool = Field(description="Whether it is to outlast retention.")
