"""A worker's metrics. Each posts a snapshot of its own, and the API serves them together."""

import time

from prometheus_client import CollectorRegistry, Histogram

from dave.bus.bus import Bus
from dave.schema.camera import Status
from dave.schema.report import Family, Report

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Reporter:
    def __init__(self, bus: Bus, worker: str) -> None:
        self.registry = CollectorRegistry()
        self._bus, self._worker, self._posted_at = bus, worker, float("-inf")

    def stage(self, stage: str, camera: str = "") -> Histogram:
        description = "Time that a stage took over one frame (ingest) or one batch (aln, recorder)."
        seconds = Histogram(
            "dave_stage_seconds", description, ["stage", "camera"], registry=self.registry, buckets=_SECONDS
        )
        return seconds.labels(stage, camera)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._posted_at >= 1

    def post(self, status: Status | None = None) -> None:
        self._posted_at = time.monotonic()
        metrics = [
            Family(
                name=metric.name,
                help=metric.documentation,
                type=metric.type,
                samples=[
                    (each.name, each.labels, each.value)
                    for each in metric.samples
                    if each.name != f"{metric.name}_created"
                ],
            )
            for metric in self.registry.collect()
        ]
        self._bus.post(self._worker, Report(time=time.time(), metrics=metrics, status=status))

    def beat(self) -> None:
        if self.due:
            self.post()
