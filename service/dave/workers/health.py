"""What one camera's process tells the API and the log about itself."""

import logging
import time

from prometheus_client import Counter

from dave.bus.bus import Bus, camera_worker
from dave.schema.base import utc
from dave.schema.camera import Status
from dave.video.frames import Frame
from dave.workers.reporter import Reporter

log = logging.getLogger(__name__)


class CameraHealth:
    def __init__(self, bus: Bus, camera: str, generation: int) -> None:
        self._camera, self._status = camera, Status(generation=generation)
        self._reporter = Reporter(bus, camera_worker(camera))

        def counter(name: str, description: str) -> Counter:
            return Counter(name, description, ["camera"], registry=self._reporter.registry).labels(camera)

        self.seconds = self._reporter.stage("ingest", camera)
        self.dropped = counter("dave_frames_dropped", "Frames left out because the machine or the queues were behind.")
        self._analysed = counter("dave_frames_analysed", "Frames that the FVPN has seen.")
        self._failures = counter("dave_camera_failures", "Connections that failed or broke.")
        self._frames, self._counted_since = 0, time.monotonic()

    def analysed(self, frame: Frame) -> None:
        self._analysed.inc()
        self._frames += 1
        status = self._status
        if arrived := status.state != "online":
            log.info("camera %s is online, %dx%d", self._camera, frame.picture.width, frame.picture.height)
            status.state, status.last_error = "online", None
            self._frames, self._counted_since = 0, time.monotonic()
        if arrived or self._reporter.due:
            status.fps = None if arrived else round(self._frames / (time.monotonic() - self._counted_since), 1)
            status.last_frame_time, status.width, status.height = (
                utc(frame.time),
                frame.picture.width,
                frame.picture.height,
            )
            self._frames, self._counted_since = 0, time.monotonic()
            self._reporter.post(status)

    def failed(self, error: str) -> None:
        self._failures.inc()
        if error != self._status.last_error:
            log.error("camera %s: %s", self._camera, error)
        self._status.state, self._status.last_error, self._status.fps = "offline", error, None
        self._reporter.post(self._status)

    def finished(self, damage: str | None) -> None:
        log.info("camera %s: read to the end%s", self._camera, f"; {damage}" if damage else "")
        self._status.fps = None
        self._reporter.post(self._status)

    def beat(self) -> None:
        if self._reporter.due:
            self._reporter.post(self._status)
