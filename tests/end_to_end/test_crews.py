"""Cameras as threads of one process, as on a GPU."""

import shutil
from collections import Counter

from tests.rig.footage import LINE, true_crossings
from tests.rig.service import RunningService
from tests.rig.waiting import free_port, wait_for


def crews(service):
    titles = {each.pid: each.as_dict(["cmdline"], ad_value=[])["cmdline"] for each in service.processes()}
    return [pid for pid, title in titles.items() if " ".join(title).startswith("dave camera")]


def runs(service):
    return len(service.everything("/v1/events", camera="live", kind="camera.online"))


def test_cameras_that_share_a_process_count_come_and_go_on_their_own(tmp_path, rtsp, clip):
    (config := tmp_path / "dave.yml").write_text("cameras_per_process: 4")
    with RunningService(tmp_path / "data", "--config", config) as service, rtsp.camera(clip, "public/crew"):
        shutil.copy(clip, service.media / "road.mp4")
        service.add("live", rtsp.url("public/crew"))
        service.add("dead", f"rtsp://127.0.0.1:{free_port()}/x")
        service.camera("live", "online")
        (crew,) = crews(service)
        for name in ("first", "second"):
            service.add(name, "road.mp4", lines=[LINE.model_dump()])
        for name in ("first", "second"):
            service.camera(name, "finished")
            crossings = service.everything("/v1/events", camera=name, kind="line.crossed")
            assert Counter(event["direction"] for event in crossings) == true_crossings()

        service.http.patch("/v1/cameras/live", json={"lines": [LINE.model_dump()]}).raise_for_status()
        wait_for(lambda: service.everything("/v1/events", camera="live", kind="line.crossed"), "the new line to count")
        service.http.patch("/v1/cameras/live", json={"enabled": False}).raise_for_status()
        wait_for(lambda: service.everything("/v1/events", camera="live", kind="camera.offline"), "its farewell")
        kinds = Counter(event["kind"] for event in service.everything("/v1/events", camera="live"))
        assert (kinds["vehicle.entered"], kinds["camera.online"]) == (kinds["vehicle.exited"], 1)
        assert crews(service) == [crew]

        service.http.patch("/v1/cameras/live", json={"enabled": True}).raise_for_status()
        wait_for(lambda: runs(service) == 2, "it to begin again")
        service.worker("dave cameras").kill()
        wait_for(lambda: runs(service) == 3, "it to come back")
        crew = service.worker("dave cameras")
        for name in ("live", "dead"):
            service.http.delete(f"/v1/cameras/{name}").raise_for_status()
        wait_for(lambda: not crew.is_running(), "the empty process to end")
    assert "Traceback" not in service.log
