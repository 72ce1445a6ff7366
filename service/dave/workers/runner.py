"""How an ingest worker runs the cameras that it holds."""

from collections.abc import Collection
from typing import Protocol

from dave.bus.bus import Bus, camera_worker
from dave.pipeline.models import Models
from dave.store.cameras import Cameras, StoredCamera
from dave.store.database import Database
from dave.workers.camera import CameraWorker
from dave.workers.camera_process import ProcessHost
from dave.workers.process import Child, stop_all

HUNG_SECONDS = 20
"""A camera's process pulses each second, unless it has said that it will take longer."""
_GRACE_SECONDS = 2


class Runner(Protocol):
    """Ingest calls it from one thread, and never starts a camera that it has not stopped."""

    def start(self, stored: StoredCamera) -> None:
        """Returns at once."""

    def stop(self, cameras: Collection[str]) -> None:
        """Returns within a few seconds, when none of them can queue another entry."""

    def tend(self) -> None:
        """Replace what has died or hung. It is called at least once a second."""

    def cpu_seconds(self, camera: str) -> float:
        """Used by that camera so far. It may start again from nought."""


class Processes:
    """A process for each camera, so that none can stall or crash another."""

    def __init__(self, bus: Bus, database: Database, models: Models) -> None:
        self._bus, self._database, self._models = bus, database, models
        self._children: dict[str, Child] = {}

    def start(self, stored: StoredCamera) -> None:
        camera = stored.camera.id

        def work() -> None:
            if now := Cameras(self._database).get(camera):
                worker = CameraWorker(now, self._bus, self._database, self._models, host=ProcessHost())
                worker.run(after_crash=child.restarts > 0)

        child = self._children[camera] = Child(
            camera_worker(camera), work, before_fork=self._database.disconnect, patience_seconds=HUNG_SECONDS
        )
        child.tend()

    def stop(self, cameras: Collection[str]) -> None:
        stop_all([self._children.pop(camera) for camera in cameras], _GRACE_SECONDS)

    def tend(self) -> None:
        for child in self._children.values():
            child.tend()

    def cpu_seconds(self, camera: str) -> float:
        return self._children[camera].cpu_seconds


def runner_for(bus: Bus, database: Database, models: Models) -> Runner:
    return Processes(bus, database, models)
