import time

import pytest
from tests.rig.valkey import ValkeyServer
from tests.rig.waiting import wait_for

from dave.bus.bus import Bus
from dave.pipeline.models import Models
from dave.schema.camera import Camera
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.workers import crew


def cuda_error():
    raise RuntimeError("CUDA error: an illegal memory access was encountered")


def restarts(tmp_path, monkeypatch, fault, *, frame, runs):
    """Of the process of a camera that has `fault` at this frame, by when it has begun so many runs."""

    class Faulty(Models):
        uses = 0

        @property
        def detector(self):
            self.uses += 1
            if self.uses == frame + 2 and not (tmp_path / "struck").exists():
                (tmp_path / "struck").touch()
                fault()
            return models.detector

    monkeypatch.setattr(crew, "HUNG_SECONDS", 2)
    (database := Database(tmp_path / "dave.db")).migrate()
    stored, models = Cameras(database).save("road", lambda _: Camera(id="road", url="demo://0")), Models()
    with ValkeyServer(tmp_path / "valkey") as valkey:
        (bus := Bus(valkey.url)).prepare()
        bus.ingest.deeds["road"] = ""
        crews = crew.Crews(bus, database, Faulty(), 4)
        crews.start(stored)
        try:
            wait_for(
                lambda: crews.tend() or sum(b'"began"' in each for each in valkey.added("dave:candidates")) >= runs,
                "a new run",
            )
            return crews._crews[0].child.restarts
        finally:
            crews.stop(["road"])


@pytest.mark.parametrize("fault", [lambda: time.sleep(600), cuda_error], ids=["hang", "cuda error"])
def test_a_camera_that_spoils_its_process_gets_a_new_one(tmp_path, monkeypatch, fault):
    assert restarts(tmp_path, monkeypatch, fault, frame=1, runs=2)


def test_a_slow_first_frame_is_no_hang(tmp_path, monkeypatch):
    assert not restarts(tmp_path, monkeypatch, lambda: time.sleep(3), frame=0, runs=1)
