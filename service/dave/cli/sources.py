"""Turning the sources on `dave serve`'s command line into cameras."""

import logging
from itertools import count
from pathlib import Path
from typing import Any

from dave.schema.address import DEMO_SCHEME, has_login, scheme_of, without_login
from dave.schema.camera import camera_of, name_for
from dave.store.cameras import Cameras
from dave.video.source import open_source
from dave_models.errors import DaveError
from dave_models.rendered.scene import RoadScene

_DEMO_ROADS = [f"{DEMO_SCHEME}://{seed}" for seed in (0, 1)]

log = logging.getLogger(__name__)


def register(cameras: Cameras, sources: list[str], *, demo: bool) -> None:
    """A bad source is reported and left out. It is an error only if that leaves nothing to serve."""
    roads = _DEMO_ROADS if demo else []
    for stored in cameras.all():
        if stored.camera.origin.simulated and stored.camera.url not in roads:
            cameras.delete(stored.camera.id)
    faults = []
    for source in (*sources, *roads):
        try:
            _register(cameras, source)
        except DaveError as error:
            faults.append(str(error))
    if faults and not cameras.all():
        raise DaveError("; ".join(faults))
    for fault in faults:
        log.error("%s", fault)


def _demo_fields(seed: int) -> dict[str, Any]:
    """A line across the road and a calibration around it, so that there are counts and speeds at once."""
    road = RoadScene(seed)
    line, area = (
        (road.project(points_m) / (road.width, road.height)).clip(0, 1).round(4).tolist()
        for points_m in ([(-10, 0), (10, 0)], [(-6, -5), (6, -5), (6, 5), (-6, 5)])
    )
    return {
        "id": f"demo-{seed}",
        "name": f"Simulated road {seed + 1}",
        "lines": [{"name": "Main road", "points": line, "forward_name": "inbound", "backward_name": "outbound"}],
        "calibration": {"points": area, "distances_m": [12, 10]},
    }


def _register(cameras: Cameras, source: str) -> None:
    if not scheme_of(source):
        with open_source(source):  # What is not a video now never will be, unlike a camera that is down.
            source = str(Path(source).resolve())
    new = camera_of(source, _demo_fields(int(name_for(source))) if source in _DEMO_ROADS else {})
    known = {stored.camera.id: stored for stored in cameras.all()}
    if same := next((each for each in known.values() if without_login(each.camera.url) == without_login(source)), None):
        login = {"username": None, "password": None} if has_login(source) else {}
        url = source if login or not has_login(same.camera.url) else same.camera.url
        new = same.camera.model_copy(update={"url": url, "enabled": True, **login})
        if same.finished:
            log.info("camera %s has been read already; remove it to read the file again", new.id)
    elif (name := new.id) in known:
        new.id = next(f"{name}-{number}" for number in count(2) if f"{name}-{number}" not in known)
    cameras.save(new.id, lambda _old: new)
