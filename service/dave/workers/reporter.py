"""Posts a worker's report and its counts, once a second."""

import time
from typing import Any

from dave.bus.bus import Bus
from dave.pipeline.events import Outcome
from dave.schema import metrics
from dave.schema.camera import Status
from dave.schema.metrics import Meter
from dave.schema.report import Report
from dave.workers.process import pulse


def count_outcome(meter: Meter, camera: str, outcome: Outcome) -> None:
    for dossier, vehicle in outcome.changed:
        if dossier.exit_reason and not vehicle:
            meter.count(metrics.TRACKS_REJECTED, camera)
        elif dossier.exit_reason and vehicle and not vehicle.already_present:
            meter.count(metrics.VEHICLES, camera, vehicle.category.value)
    for event in outcome.events:
        meter.count(metrics.EVENTS, camera, event.kind)
        if event.vehicle and event.line and event.direction and event.kind == "line.crossed":
            meter.count(metrics.CROSSINGS, camera, event.line, event.direction, event.vehicle.category.value)


class Reporter:
    def __init__(self, bus: Bus, worker: str, **about: Any) -> None:
        """`about` holds the fields of every `Report`, and may be changed between posts."""
        self.meter, self.about = Meter(), about
        self._bus, self._worker, self._posted_at = bus, worker, float("-inf")

    @property
    def due(self) -> bool:
        return time.monotonic() - self._posted_at >= 1

    def post(self, status: Status | None = None) -> None:
        pulse()
        self._posted_at = time.monotonic()
        self._bus.count(self.meter)
        report = Report.model_validate({"time": time.time(), "status": status, **self.about})
        self._bus.post(self._worker, report)

    def beat(self) -> None:
        if self.due:
            self.post()
