"""`dave.Client`: the API in the service's own types."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import quote

from pydantic_core import to_jsonable_python

from dave.client.remote import Remote, camera_path
from dave.schema.camera import CameraView
from dave.schema.counts import Counts
from dave.schema.event import Event, Kind, VehicleDetail

Values = str | Sequence[str] | None


class Filters(TypedDict, total=False):
    """Those of GET /v1/events. A time without a zone is UTC."""

    camera: Values
    kind: Kind | Sequence[Kind] | None
    vehicle: Values
    pose: Values
    color: Values
    type: Values
    category: Values
    line: Values
    zone: Values
    direction: Values
    label: Values
    since: datetime | str | None
    until: datetime | str | None
    after: int | None


def _query(filters: Mapping[str, object]) -> dict[str, Any]:
    return {name: to_jsonable_python(value, fallback=str) for name, value in filters.items() if value is not None}


class Client:
    """A running service. With no arguments it is the one that the commands would find.

    A refusal raises `dave.ApiError`, and any other failure `dave.DaveError`.
    """

    def __init__(
        self, url: str | None = None, *, token: str | None = None, data_dir: str | os.PathLike[str] | None = None
    ) -> None:
        folder, config = Path(data_dir) if data_dir else None, os.environ.get("DAVE_CONFIG")
        server = url or (None if folder else os.environ.get("DAVE_SERVER"))
        self._remote = Remote(server, folder, Path(config) if config else None, token=token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._remote.close()

    def cameras(self) -> list[CameraView]:
        return [CameraView.model_validate(each) for each in self._remote.request("GET", "/v1/cameras")["items"]]

    def camera(self, camera_id: str) -> CameraView:
        return CameraView.model_validate(self._remote.request("GET", camera_path(camera_id)))

    def register_camera(self, camera_id: str, url: str | os.PathLike[str], **fields: object) -> CameraView:
        """Add a camera, or replace all its settings, so that a program may do it at every start."""
        body = to_jsonable_python({**fields, "url": os.fspath(url)})
        return CameraView.model_validate(self._remote.request("PUT", camera_path(camera_id), json=body))

    def update_camera(self, camera_id: str, **fields: object) -> CameraView:
        """Change just these fields."""
        body = to_jsonable_python(fields)
        return CameraView.model_validate(self._remote.request("PATCH", camera_path(camera_id), json=body))

    def remove_camera(self, camera_id: str) -> None:
        """Its vehicles and events stay."""
        self._remote.request("DELETE", camera_path(camera_id))

    def vehicle(self, vehicle_id: str) -> VehicleDetail:
        return VehicleDetail.model_validate(self._remote.request("GET", f"/v1/vehicles/{quote(vehicle_id, safe='')}"))

    def crop(self, vehicle_id: str, number: int = 0) -> bytes:
        """A JPEG."""
        return self._remote.send("GET", f"/v1/vehicles/{quote(vehicle_id, safe='')}/crops/{number}").content

    def counts(self, rules: Mapping[str, object] | None = None, **query: object) -> Counts:
        """A report, with the parameters of GET /v1/counts. With `rules`, such as {"lines": […]}, it is a recount."""
        return self._remote.counts(_query(query), to_jsonable_python(rules))

    def events(self, **filters: Unpack[Filters]) -> Iterator[Event]:
        """The stored events, oldest first."""
        return map(Event.model_validate, self._remote.items("/v1/events", _query(filters)))

    def follow(self, **filters: Unpack[Filters]) -> Iterator[Event]:
        """Events as they come, from now or from `after` or `since`. It outlasts restarts, and misses none."""
        return map(Event.model_validate, self._remote.follow(_query(filters)))
