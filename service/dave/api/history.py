"""Stored vehicles and events."""

import json
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic import Field

from dave.api.service import Served
from dave.schema.event import Event, Page, StoredVehicle, Trail, VehicleDetail
from dave.schema.filters import EventQuery, VehicleQuery
from dave.schema.gap import Gap
from dave.store.history import JsonPage

router = APIRouter(prefix="/v1", tags=["history"])

_JPEG: dict[int | str, dict[str, object]] = {200: {"content": {"image/jpeg": {}}}}
_BRIEFLY = {"Cache-Control": "private, max-age=60"}
"""A better crop may take its number, and a deleted vehicle's must not linger."""


class _TrailQuery(VehicleQuery):
    limit: int = Field(default=200, ge=1, le=2000)


def _reply(page: JsonPage, more: str = "") -> Response:
    return Response(
        f'{{"items":[{",".join(page.items)}],"next":{json.dumps(page.next)}{more}}}', media_type="application/json"
    )


@router.get("/events", response_model=Page[Event])
def list_events(service: Served, query: Annotated[EventQuery, Query()]) -> Response:
    """The event log. A WebSocket on this same path follows it live, with the same filters.

    If retention has passed `after`, the reply also has `gap`: events up to its `seq` may be missing.
    """
    page = service.history.events(query)
    gap = Gap(after=query.after or 0, seq=page.floor)
    return _reply(page, f',"gap":{gap.model_dump_json()}' if gap.seq > gap.after else "")


@router.get("/vehicles", response_model=Page[StoredVehicle])
def list_vehicles(service: Served, query: Annotated[VehicleQuery, Query()]) -> Response:
    """Verified vehicles as now known. `since` and `until` find those in view at any moment between them."""
    return _reply(service.history.vehicles(query))


@router.get("/cameras/{camera_id}/paths", response_model=Page[Trail])
def list_paths(service: Served, camera_id: str, query: Annotated[_TrailQuery, Query()]) -> Response:
    """The paths of a camera's vehicles, newest first."""
    return _reply(service.history.trails(query.model_copy(update={"camera": [camera_id]})))


@router.get("/vehicles/{vehicle_id}")
def get_vehicle(service: Served, vehicle_id: str) -> VehicleDetail:
    if not (vehicle := service.history.vehicle(vehicle_id)):
        raise HTTPException(404, f"there is no vehicle {vehicle_id!r}")
    return vehicle


@router.get("/vehicles/{vehicle_id}/crops/{n}", response_class=Response, responses=_JPEG)
def get_crop(service: Served, vehicle_id: str, n: Annotated[int, Path(ge=0, lt=2**31)]) -> Response:
    if not (jpeg := service.history.crop(vehicle_id, n)):
        raise HTTPException(404, f"there is no crop {n} of a vehicle {vehicle_id!r}")
    return Response(jpeg, media_type="image/jpeg", headers=_BRIEFLY)


@router.get("/vehicles/{vehicle_id}/scene", response_class=Response, responses=_JPEG)
def get_scene(service: Served, vehicle_id: str) -> Response:
    """The whole frame of its best view, from a camera with `keep_scenes`."""
    if not (jpeg := service.history.scene(vehicle_id)):
        raise HTTPException(404, f"there is no scene of a vehicle {vehicle_id!r}; a camera keeps them with keep_scenes")
    return Response(jpeg, media_type="image/jpeg", headers=_BRIEFLY)
