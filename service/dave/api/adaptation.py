"""Letting a camera learn its own view, and taking that back."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response

from dave.api.access import ADMIN_ONLY
from dave.api.cameras import find_camera
from dave.api.service import Served, Service
from dave.schema.adaptation import AdaptationState, AdaptOrder
from dave.schema.job import Job, JobQuery
from dave.store.adaptations import Adaptations, forget
from dave.store.cameras import StoredCamera
from dave.store.jobs import Jobs

router = APIRouter(prefix="/v1/cameras/{camera_id}/adapt", tags=["adaptation"])

Found = Annotated[StoredCamera, Depends(find_camera)]


def _adaptations(service: Service, stored: StoredCamera) -> Adaptations:
    return Adaptations(service.database, stored.camera, service.models.fvpn.version)


@router.post("", status_code=202, dependencies=ADMIN_ONLY)
def adapt(service: Served, stored: Found, order: AdaptOrder = AdaptOrder()) -> Job:  # noqa: B008
    """Start a job that gathers frames and learns from them. Better weights are swapped in while the camera runs."""
    if not order.minutes and not _adaptations(service, stored).shot_count():
        raise HTTPException(422, f"minutes: no frames of camera {stored.camera.id!r} are kept, so it must be watched")
    return Jobs(service.database).add("adapt", stored, order.model_dump())


@router.get("")
def get_adaptation(service: Served, stored: Found) -> AdaptationState:
    adaptations, jobs = _adaptations(service, stored), Jobs(service.database)
    return AdaptationState(
        fvpn=adaptations.version(),
        general=service.models.fvpn.version,
        adaptations=adaptations.all(),
        shots=adaptations.shot_count(),
        job=next(iter(jobs.page(JobQuery(camera=stored.camera.id, kind="adapt", limit=1)).items), None),
    )


@router.get("/weights", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}})
def get_weights(service: Served, stored: Found) -> Response:
    """The FVPN that the camera uses, adapted or not, as the `fvpn.safetensors` of a folder for `--models`."""
    weights = _adaptations(service, stored).weights() or service.models.fvpn.path.read_bytes()
    name = {"Content-Disposition": 'attachment; filename="fvpn.safetensors"'}
    return Response(weights, media_type="application/octet-stream", headers=name)


@router.post("/undo", dependencies=ADMIN_ONLY)
def undo(service: Served, stored: Found) -> AdaptationState:
    """Go back to the weights that the camera had before. The frames are kept."""
    if not _adaptations(service, stored).undo():
        raise HTTPException(409, f"camera {stored.camera.id!r} uses the general FVPN, so there is nothing to undo")
    return get_adaptation(service, stored)


@router.delete("", status_code=204, dependencies=ADMIN_ONLY)
def forget_adaptation(service: Served, camera_id: str) -> None:
    """Delete all its adapted weights and kept frames, as after it was moved. It works for a deleted camera too."""
    if not forget(service.database, camera_id):
        find_camera(service, camera_id)
