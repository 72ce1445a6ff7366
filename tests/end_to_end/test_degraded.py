"""Cameras that answer and yet are of no use, slow ones, and one whose decoder hangs. They share one service."""

import time
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pytest
from starlette.responses import Response
from starlette.routing import Route
from tests.rig.service import RunningService
from tests.rig.waiting import wait_for
from tests.rig.web import web_server

from dave_models.pictures import encode_jpeg
from dave_models.rendered.scene import RoadScene

ROAD, FPS = RoadScene(0, width=384, height=216), 3
LINE = {"name": "across", "points": [[0, 0.55], [1, 0.55]]}
FAULTS = {
    "black": lambda picture: picture // 64,
    "moved": lambda picture: np.roll(picture, (12, 24), (0, 1)),
    "slow": lambda picture: picture,
    "hung": lambda picture: picture,
}


@cache
def road(number):
    return ROAD.render(number / FPS)


@pytest.fixture(scope="module")
def broken():
    return set()


@pytest.fixture(scope="module")
def service(tmp_path_factory, broken):
    def picture(request):
        name, now = request.path_params["name"], road(int(time.time() * FPS) % (20 * FPS))
        return Response(encode_jpeg(FAULTS[name](now) if name in broken else now), media_type="image/jpeg")

    folder = tmp_path_factory.mktemp("degraded")
    with web_server(folder, Route("/{name}", picture)) as url, RunningService(folder / "data") as service:
        for name in FAULTS:
            service.add(name, f"{url}/{name}", lines=[LINE], poll_seconds=7 if name == "slow" else 1 / FPS)
        wait_for(lambda: service.metric("dave_frames_analysed_total", camera="moved") > 8 * FPS, "a view to be learnt")
        service.broken_at = datetime.now(UTC)
        broken |= {"black", "moved"}
        service.worker("dave camera hung").suspend()
        yield service
    assert "Traceback" not in service.log


def news(service, camera, count):
    def told():
        events = service.everything("/v1/events", camera=camera, kind="camera.online,camera.offline,camera.degraded")
        return len(events) >= count and events

    return [(event["kind"].removeprefix("camera."), event["reason"]) for event in wait_for(told, "news of the camera")]


def test_a_black_picture_is_announced_and_its_time_is_not_analysed(service, broken):
    assert service.camera("black", "degraded")["fault"] == "black"
    assert service.http.get("/v1/cameras/black/snapshot").headers["content-type"] == "image/jpeg"
    mended_at = datetime.now(UTC)
    broken.remove("black")
    assert news(service, "black", 3) == [("online", None), ("degraded", "black"), ("online", None)]
    assert service.camera("black", "online")["last_error"] is None
    during = {"since": (service.broken_at + timedelta(seconds=4)).isoformat(), "until": mended_at.isoformat()}
    assert {row["coverage"] for row in service.get("/v1/counts", camera="black", **during)["items"]} == {0}


def test_a_camera_that_hangs_is_replaced_and_the_others_go_on(service):
    assert news(service, "hung", 3) == [("online", None), ("offline", "error"), ("online", None)]
    assert news(service, "slow", 1) == [("online", None)]


def test_a_slow_camera_gives_the_vehicles_in_each_picture_but_no_arrivals_or_crossings(service):
    vehicles = wait_for(lambda: service.everything("/v1/vehicles", camera="slow"), "vehicles")
    assert all(vehicle["already_present"] for vehicle in vehicles)
    assert len({vehicle["first_seen"] for vehicle in vehicles}) > 1
    assert not service.everything("/v1/events", camera="slow", kind="line.crossed")


def test_a_knocked_camera_counts_on_no_line_until_somebody_has_checked_it(service):
    def since_then(kind):
        return service.everything("/v1/events", camera="moved", kind=kind, after=degraded["seq"])

    assert "view_checked" in service.camera("moved", "degraded")["last_error"]
    assert news(service, "moved", 2) == [("online", None), ("degraded", "moved")]
    (degraded,) = service.everything("/v1/events", camera="moved", kind="camera.degraded")
    service.worker("dave camera moved").kill()
    wait_for(lambda: since_then("camera.degraded"), "the next process to remember the knock")
    wait_for(lambda: len(since_then("vehicle.exited")) > 5, "vehicles")
    assert not since_then("line.crossed")
    service.http.patch("/v1/cameras/moved", json={"view_checked": datetime.now(UTC).isoformat()}).raise_for_status()
    service.camera("moved", "online")
    wait_for(lambda: since_then("line.crossed"), "a crossing")
