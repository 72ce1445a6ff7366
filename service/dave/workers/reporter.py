"""Posts a worker's report and its counts, once a second."""

import time
from typing import Any

from prometheus_client import CollectorRegistry, Histogram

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
        self.registry, self._seen = CollectorRegistry(), dict[metrics.Series, float]()
        self._bus, self._worker, self._posted_at = bus, worker, float("-inf")

    def stage(self, stage: str, camera: str = "") -> Histogram:
        buckets = metrics.STAGE_SECONDS.buckets
        seconds = Histogram("dave_stage_seconds", "", ["stage", "camera"], registry=self.registry, buckets=buckets)
        return seconds.labels(stage, camera)

    def _read_registry(self) -> None:
        for family in self.registry.collect():
            metric = metrics.CATALOGUE[family.name + ("_total" if family.type == "counter" else "")]
            below = 0.0
            for index, sample in enumerate(family.samples):
                series, value = (metric.name, *(sample.labels[name] for name in metric.labels)), sample.value
                if sample.name.endswith("_bucket"):
                    series, value, below = (*series, str(index)), value - below, value
                elif sample.name.endswith("_sum"):
                    series = (*series, metrics.SUM)
                elif sample.name != metric.name:
                    continue
                if value != self._seen.get(series):
                    self.meter.amounts[series] += value - self._seen.get(series, 0)
                    self._seen[series] = value

    @property
    def due(self) -> bool:
        return time.monotonic() - self._posted_at >= 1

    def post(self, status: Status | None = None) -> None:
        pulse()
        self._posted_at = time.monotonic()
        self._read_registry()
        self._bus.count(self.meter)
        report = Report.model_validate({"time": time.time(), "status": status, **self.about})
        self._bus.post(self._worker, report)

    def beat(self) -> None:
        if self.due:
            self.post()
