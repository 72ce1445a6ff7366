"""DAVE turns traffic cameras into a live, searchable record of vehicles.

for event in dave.annotate("clip.mp4"):
    print(event.kind, event.vehicle.color.value)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from dave_models.errors import DaveError

if TYPE_CHECKING:
    from dave.client.remote import ApiError
    from dave.client.typed import Client
    from dave.pipeline.models import Models
    from dave.pipeline.picture import annotate_picture
    from dave.pipeline.video import annotate
    from dave.schema.event import Event
    from dave.schema.geometry import Line

__all__ = ["ApiError", "Client", "DaveError", "Event", "Line", "Models", "annotate", "annotate_picture"]

_HOMES = {
    "ApiError": "client.remote",
    "Client": "client.typed",
    "Event": "schema.event",
    "Line": "schema.geometry",
    "Models": "pipeline.models",
    "annotate": "pipeline.video",
    "annotate_picture": "pipeline.picture",
}


def __getattr__(name: str) -> object:
    """Imported on first use, so that the command line starts without loading the pipeline."""
    if name not in _HOMES:
        raise AttributeError(f"module 'dave' has no attribute {name!r}")
    return getattr(import_module(f"dave.{_HOMES[name]}"), name)
