import shutil

import pytest
from tests.rig.footage import LINE
from tests.rig.service import RunningService, receive


@pytest.fixture(scope="session")
def service(tmp_path_factory, clip):
    """It has read the clip as camera `road`, and runs the demo's cameras only when a test enables one."""
    with RunningService(tmp_path_factory.mktemp("api") / "my data", "--demo") as running:
        for camera in ("demo-0", "demo-1"):
            running.http.patch(f"/v1/cameras/{camera}", json={"enabled": False})
        shutil.copy(clip, running.media)
        fields = {"labels": {"site.name": "north"}, "lines": [LINE.model_dump()], "start_time": "2026-05-01T00:00:00Z"}
        running.add("road", clip.name, **fields)
        running.camera("road", "finished")
        yield running


@pytest.fixture
def demo(service):
    service.http.patch("/v1/cameras/demo-0", json={"enabled": True})
    yield service.camera("demo-0", "online")
    with service.socket("/v1/events?kind=camera.offline&camera=demo-0") as socket:
        service.http.patch("/v1/cameras/demo-0", json={"enabled": False})
        receive(socket)
