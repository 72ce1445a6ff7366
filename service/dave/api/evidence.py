"""Exporting, keeping and deleting vehicles, and how long the others stay."""

from fastapi import APIRouter, Response

from dave.api.access import ADMIN_ONLY
from dave.api.history import get_vehicle
from dave.api.service import Served
from dave.finding.export import as_zip
from dave.schema.event import VehicleDetail
from dave.schema.retention import Marking, Retention, RetentionView
from dave.store import removal
from dave.store.evidence import evidence_of
from dave.store.preferences import load_preference, save_preference

router = APIRouter(prefix="/v1", tags=["evidence"])


@router.get(
    "/vehicles/{vehicle_id}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def export_vehicle(service: Served, vehicle_id: str) -> Response:
    """A ZIP of its pictures, path and events, with their times and hashes."""
    evidence = evidence_of(service.database, vehicle_id)
    headers = {"Content-Disposition": f'attachment; filename="{evidence.vehicle.id}.zip"'}
    return Response(as_zip(evidence), media_type="application/zip", headers=headers)


@router.patch("/vehicles/{vehicle_id}", dependencies=ADMIN_ONLY)
def mark_vehicle(service: Served, vehicle_id: str, marking: Marking) -> VehicleDetail:
    """A kept vehicle outlasts retention, pictures and all."""
    removal.keep_vehicle(service.database, vehicle_id, kept=marking.kept)
    return get_vehicle(service, vehicle_id)


@router.delete("/vehicles/{vehicle_id}", status_code=204, dependencies=ADMIN_ONLY)
def delete_vehicle(service: Served, vehicle_id: str) -> None:
    """With its pictures, embedding, path and events. Counts stay as they are."""
    removal.delete_vehicle(service.database, vehicle_id)
    service.bus.scrub()


@router.get("/retention")
def get_retention(service: Served) -> RetentionView:
    """By default nothing is ever deleted."""
    return RetentionView(**dict(load_preference(service.database, Retention())), usage=removal.usage(service.database))


@router.put("/retention", dependencies=ADMIN_ONLY)
def put_retention(service: Served, retention: Retention) -> RetentionView:
    """What is over the limits is deleted for good, starting within seconds."""
    save_preference(service.database, retention)
    return get_retention(service)
