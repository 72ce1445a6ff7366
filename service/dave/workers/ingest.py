"""The ingest worker: keeps one process running for each camera that the database says should run.

A process each means that no camera can stall or crash another.
"""

import time

from dave.bus.bus import Bus
from dave.pipeline.models import Models
from dave.store.cameras import Cameras, StoredCamera
from dave.store.database import Database
from dave.workers.camera import CameraWorker
from dave.workers.process import Child, Stop, stop_all
from dave.workers.reporter import Reporter

_POLL_SECONDS = 0.25
_GRACE_SECONDS = 2


def _child(camera_id: str, bus: Bus, database: Database, models: Models) -> Child:
    def work() -> None:
        if stored := Cameras(database).get(camera_id):
            CameraWorker(stored, bus, database, models).run(after_crash=child.restarts > 0)

    child = Child(f"camera {camera_id}", work, before_fork=database.disconnect)
    return child


def _identity(stored: StoredCamera) -> tuple[str, int, str]:
    """A process follows any other change by itself."""
    return stored.camera.id, stored.generation, stored.camera.source


def run(bus: Bus, database: Database, models: Models, stop: Stop) -> None:
    reporter, cameras = Reporter(bus, "ingest"), Cameras(database)
    children: dict[tuple[str, int, str], Child] = {}
    known: set[str] = set()
    try:
        while not stop:
            reporter.beat()
            stored = cameras.all()
            wanted = {_identity(each) for each in stored if each.camera.enabled and not each.finished}
            stop_all([children.pop(identity) for identity in children.keys() - wanted], _GRACE_SECONDS)
            gone, known = known, {each.camera.id for each in stored}
            for camera_id in gone - known:
                bus.forget(camera_id)
            for identity in wanted - children.keys():
                children[identity] = _child(identity[0], bus, database, models)
            for child in children.values():
                child.tend()
            time.sleep(_POLL_SECONDS)
    finally:
        stop_all(children.values(), _GRACE_SECONDS)
