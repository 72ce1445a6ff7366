"""What one camera's process tells the API and the log about itself."""

import logging
import time

from dave.bus.bus import Bus, camera_worker
from dave.schema import metrics
from dave.schema.base import utc
from dave.schema.camera import CameraState, Fault, Status
from dave.video.frames import Frame
from dave.workers.reporter import Reporter

_RATE_FRAMES = 3
"""The frame rate is taken over a second, or over this many frames of a slow camera."""

log = logging.getLogger(__name__)


class CameraHealth:
    def __init__(self, bus: Bus, camera: str, generation: int) -> None:
        self._camera, self._status = camera, Status(generation=generation)
        self._reporter = Reporter(bus, camera_worker(camera))
        self.meter = self._reporter.meter
        self._frames, self._counted_since = 0, time.monotonic()
        self._last: tuple[float, int, int] | None = None

    def analysed(self, frame: Frame, *, began: float, frames_in_file: int | None = None) -> None:
        """`began` is by `time.monotonic`."""
        now, meter = time.monotonic(), self.meter
        meter.count(metrics.FRAMES_ANALYSED, self._camera)
        meter.observe(metrics.STAGE_SECONDS, now - began, self._camera, "ingest")
        if frame.arrived is not None:
            meter.observe(metrics.STAGE_SECONDS, now - frame.arrived, "", "latency")
        if frames_in_file:
            self._status.progress = min((frame.number + 1) * 1000 // frames_in_file / 1000, 0.999)
        self._frames += 1
        if self._frames >= _RATE_FRAMES and now - self._counted_since >= 1:
            self._status.fps = float(f"{self._frames / (now - self._counted_since):.3g}")
            self._frames, self._counted_since = 0, now

    def receiving(self, frame: Frame, fault: Fault | None = None, error: str | None = None) -> None:
        """This is the newest frame, and that is what is wrong with the picture."""
        status = self._status
        state: CameraState = "degraded" if fault else "online"
        self._last = frame.time, frame.picture.width, frame.picture.height
        if (status.state, status.fault) == (state, fault):
            return self.beat()
        if status.state == "offline":
            self.meter.count(metrics.CAMERA_RECONNECTS, self._camera)
        if fault:
            log.warning("camera %s is degraded: %s", self._camera, error)
        else:
            log.info("camera %s is online, %dx%d", self._camera, *self._last[1:])
        status.state, status.fault, status.last_error, status.fps = state, fault, error, None
        self._frames, self._counted_since = 0, time.monotonic()
        return self.post()

    def failed(self, error: str) -> None:
        self.meter.count(metrics.CAMERA_FAILURES, self._camera)
        if error != (status := self._status).last_error:
            log.error("camera %s: %s", self._camera, error)
        status.state, status.fault, status.last_error, status.fps = "offline", None, error, None
        self.post()

    def finished(self, damage: str | None) -> None:
        log.info("camera %s: read to the end%s", self._camera, f"; {damage}" if damage else "")
        self._status.fps = None
        self.post()

    def beat(self) -> None:
        if self._reporter.due:
            self.post()

    def post(self) -> None:
        if self._last:
            seconds, self._status.width, self._status.height = self._last
            self._status.last_frame_time = utc(seconds)
        self._reporter.post(self._status)
