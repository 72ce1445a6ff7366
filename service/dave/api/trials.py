"""Trying a camera out, before or after it is added. Nothing is stored."""

import base64
import threading
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, HTTPException

from dave.api import limits
from dave.api.access import ADMIN_ONLY
from dave.api.cameras import find_camera, patched, revised
from dave.api.service import Served
from dave.schema.camera import Camera
from dave.schema.source import Trial
from dave.store.cameras import StoredCamera
from dave.video.errors import SourceError
from dave.video.probe import probe

router = APIRouter(prefix="/v1/cameras", tags=["cameras"], dependencies=ADMIN_ONLY)

_ROOM = threading.Semaphore(limits.CAMERA_TESTS)
Fields = Annotated[dict[str, Any], Body(examples=[{"url": "rtsp://192.0.2.10:554/stream", "username": "operator"}])]


def _trial(camera: Camera) -> Trial:
    if not _ROOM.acquire(blocking=False):
        raise HTTPException(429, f"{limits.CAMERA_TESTS} cameras are being tested already", {"Retry-After": "5"})
    try:
        found = vars(probe(camera.source))
    except SourceError as error:
        return Trial(ok=False, error=str(error))
    finally:
        _ROOM.release()
    return Trial(ok=True, picture=base64.b64encode(found["jpeg"]).decode(), **found)


@router.post("/test")
def try_source(service: Served, fields: Fields) -> Trial:
    """Connect, and return one frame or the reason why there is none. The fields are a camera's; `url` is enough."""
    return _trial(revised(service, "test", None, fields | {"id": "test"}))


@router.post("/{camera_id}/test")
def try_camera(service: Served, stored: Annotated[StoredCamera, Depends(find_camera)], fields: Fields = {}) -> Trial:  # noqa: B006
    """The same for a saved camera with its saved password, as it would be after a PATCH of the fields that are sent."""
    return _trial(patched(service, stored.camera, fields))
