"""Real RTSP in, events out."""

from datetime import UTC, datetime

import pytest
from tests.rig.rtsp import PASSWORD, USERNAME
from tests.rig.service import RunningService, receive
from tests.rig.waiting import free_port, wait_for

from dave_models.labels import ATTRIBUTES


@pytest.fixture
def service(tmp_path):
    with RunningService(tmp_path / "data") as running:
        yield running
    assert "Traceback" not in running.log


def test_a_full_hd_camera_gives_annotated_vehicles(shared, rtsp, service):
    with (
        rtsp.camera(shared / "data" / "video" / "junction-rear-1080.mp4", "public/junction"),
        service.socket("/v1/events?camera=junction") as socket,
    ):
        began = datetime.now(UTC)
        service.add("junction", rtsp.url("public/junction"), lines=[{"name": "away", "points": [[0, 0.55], [1, 0.55]]}])
        events = receive(socket)
        while len(exits := [event["vehicle"] for event in events if event["kind"] == "vehicle.exited"]) < 25:
            events += receive(socket)
        camera = service.camera("junction", "online")
        assert service.metric("dave_camera_up", camera="junction") == 1

    assert (camera["width"], camera["height"], camera["last_error"]) == (1920, 1080, None)
    assert events[0]["kind"] == "camera.online"
    assert events == service.everything("/v1/events")[: len(events)]
    assert all(began < datetime.fromisoformat(event["time"]) for event in events)
    for vehicle in exits:
        x1, y1, x2, y2 = vehicle["box"]
        assert 0 <= x1 < x2 <= 1
        assert 0 <= y1 < y2 <= 1
        assert service.get(f"/v1/vehicles/{vehicle['id']}").items() >= vehicle.items()
        assert service.http.get(f"/v1/vehicles/{vehicle['id']}/crops/0").headers["content-type"] == "image/jpeg"
    for attribute, values in ATTRIBUTES.items():
        answers = [vehicle[attribute]["value"] for vehicle in exits]
        assert set(answers) <= {*values, "unknown"}
        assert set(answers) != {"unknown"}
    poses = [event["vehicle"]["pose"]["value"] for event in events if event["direction"] == "backward"]
    assert sum("rear" in pose for pose in poses) > sum("front" in pose for pose in poses)  # These are driving away.
    wait_for(lambda: service.metric("dave_events_total", kind="vehicle.exited") >= 12, "the recorder's metrics")
    assert service.metric("dave_frames_analysed_total", camera="junction") > 30
    assert service.metric("dave_aln_batch_crops_sum") >= 12


def test_bad_cameras_say_why_once_and_the_others_go_on(rtsp, clip, service):
    (service.media / "notes.mp4").write_text("hello")
    bad = {
        "password": (rtsp.url("private/mixed", "hunter2"), "password is wrong"),
        "path": (rtsp.url("public/nothing"), "no stream at this path"),
        "port": (f"rtsp://me:hunter2@127.0.0.1:{free_port()}/x", "connection refused"),
        "file": ("notes.mp4", "not a video file"),
    }
    with rtsp.camera(clip, "private/mixed"), service.socket("/v1/events?kind=vehicle.entered") as socket:
        for camera, (url, _) in bad.items():
            service.add(camera, url)
        service.add("good", rtsp.url("private/mixed"), username=USERNAME, password=PASSWORD)
        assert {event["camera"] for event in receive(socket, 5)} == {"good"}
        wait_for(lambda: service.metric("dave_camera_failures_total", camera="port") >= 3, "retries")
        for camera, (_, cause) in bad.items():
            assert cause in service.camera(camera, "offline")["last_error"]
            assert service.log.count(cause) == 1
            (event,) = service.everything("/v1/events", camera=camera)
            assert (event["kind"], cause in event["error"]) == ("camera.offline", True)
        shown = [service.http.get(path).text for path in ("/v1/cameras", "/v1/events", "/metrics")]
        assert not any(secret in text for text in (*shown, service.log) for secret in ("hunter2", "s3cret"))

        service.http.patch("/v1/cameras/password", json={"password": PASSWORD})
        mended = service.camera("password", "online")
        assert mended["last_error"] is None
        # What was read can be written back, though its password is hidden.
        service.http.put("/v1/cameras/password", json=mended | {"enabled": False}).raise_for_status()
        wait_for(
            lambda: service.get("/v1/events", camera="password", order="newest")["items"][0]["reason"] == "stopped",
            "it to stop",
        )
        service.http.put("/v1/cameras/password", json=mended).raise_for_status()
        wait_for(lambda: len(service.everything("/v1/events", camera="password", kind="camera.online")) == 2, "it")

    service.http.delete("/v1/cameras/good")
    assert 'camera="good"' not in service.http.get("/metrics").text
    assert service.everything("/v1/vehicles", camera="good")


def test_a_camera_that_falls_silent_goes_offline_and_comes_back(rtsp, clip, service):
    with service.socket("/v1/events?kind=camera.online,camera.offline") as socket:
        with rtsp.camera(clip, "public/flaky") as frozen:
            service.add("flaky", rtsp.url("public/flaky"))
            wait_for(lambda: service.everything("/v1/vehicles"), "a vehicle")
            frozen.set()
            online, offline = receive(socket, 2)
            assert "no frame has come" in offline["error"]
            assert all(vehicle["exit_reason"] for vehicle in service.everything("/v1/vehicles"))
        with rtsp.camera(clip, "public/flaky"):
            (again,) = receive(socket)
    assert (online["kind"], offline["kind"], again["kind"]) == ("camera.online", "camera.offline", "camera.online")
