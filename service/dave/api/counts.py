"""Counts over time, and who is in each zone now."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import Field

from dave.api.cameras import get_camera
from dave.api.service import Served, Service
from dave.reports.counts import count
from dave.reports.formats import as_text
from dave.schema.base import utc
from dave.schema.camera import CameraView
from dave.schema.counts import CountError, CountQuery, Counts, Occupancy, Visit
from dave.schema.event import Page
from dave.schema.rules import Rules

router = APIRouter(prefix="/v1", tags=["counts"])


class _Wanted(CountQuery):
    format: Literal["json", "csv"] = "json"
    summary: bool = Field(default=False, description="Only one row for each group, with its peak hour.")


def _reply(service: Service, wanted: _Wanted, rules: Rules | None) -> Response:
    try:
        text = as_text(count(service.database, wanted, rules), wanted.format, summary=wanted.summary)
    except CountError as error:
        raise HTTPException(422, str(error)) from None
    if wanted.format == "json":
        return Response(text, media_type="application/json")
    return Response(text, media_type="text/csv", headers={"Content-Disposition": 'attachment; filename="counts.csv"'})


@router.get("/counts", response_model=Counts, responses={200: {"content": {"text/csv": {}}}})
def get_counts(service: Served, wanted: Annotated[_Wanted, Query()]) -> Response:
    """Each row has `start`, `end`, the fields of `by`, `count`, and `coverage`: the share of it that was analysed."""
    return _reply(service, wanted, None)


@router.post("/counts", response_model=Counts, responses={200: {"content": {"text/csv": {}}}})
def recount(service: Served, wanted: Annotated[_Wanted, Query()], rules: Rules) -> Response:
    """Count one camera's stored paths with the rules sent in place of its own. Nothing is changed."""
    return _reply(service, wanted, rules)


@router.get("/cameras/{camera_id}/zones")
def get_occupancy(service: Served, camera: Annotated[CameraView, Depends(get_camera)]) -> Page[Occupancy]:
    """The vehicles that are in each zone now."""
    watching = camera.state == "online"
    in_view, zones = service.history.in_view(camera.id) if watching else [], []
    for name in camera.roster.zones:
        visits = sorted((each.zones[name], each.id) for each in in_view if name in each.zones)
        vehicles = [Visit(id=vehicle, since=utc(since)) for since, vehicle in visits]
        zones.append(Occupancy(zone=name, occupancy=len(vehicles) if watching else None, vehicles=vehicles))
    return Page[Occupancy](items=zones, next=None)
