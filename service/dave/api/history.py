"""Stored vehicles and events."""

import json
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response

from dave.api.service import Served
from dave.schema.event import Event, Page, Vehicle, VehicleDetail
from dave.schema.filters import EventQuery, VehicleQuery
from dave.store.history import JsonPage

router = APIRouter(prefix="/v1", tags=["history"])


def _reply(page: JsonPage) -> Response:
    return Response(
        f'{{"items":[{",".join(page.items)}],"next":{json.dumps(page.next)}}}', media_type="application/json"
    )


@router.get("/events", response_model=Page[Event])
def list_events(service: Served, query: Annotated[EventQuery, Query()]) -> Response:
    """The event log. A WebSocket on this same path follows it live, with the same filters."""
    return _reply(service.history.events(query))


@router.get("/vehicles", response_model=Page[Vehicle])
def list_vehicles(service: Served, query: Annotated[VehicleQuery, Query()]) -> Response:
    """Verified vehicles as now known. `since` and `until` find those in view at any moment between them."""
    return _reply(service.history.vehicles(query))


@router.get("/vehicles/{vehicle_id}")
def get_vehicle(service: Served, vehicle_id: str) -> VehicleDetail:
    if not (vehicle := service.history.vehicle(vehicle_id)):
        raise HTTPException(404, f"there is no vehicle {vehicle_id!r}")
    return vehicle


@router.get(
    "/vehicles/{vehicle_id}/crops/{n}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def get_crop(service: Served, vehicle_id: str, n: Annotated[int, Path(ge=0, lt=2**31)]) -> Response:
    if not (jpeg := service.history.crop(vehicle_id, n)):
        raise HTTPException(404, f"there is no crop {n} of a vehicle {vehicle_id!r}")
    return Response(jpeg, media_type="image/jpeg")
