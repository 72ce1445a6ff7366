"""Metrics and health checks."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Depends, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from dave.api.access import viewer
from dave.api.cameras import view_of
from dave.api.service import Served, Service
from dave.schema.report import STALE_SECONDS, WORKERS, Report

router = APIRouter(tags=["monitoring"])


def _working(board: dict[str, Report]) -> dict[str, bool]:
    return {name: name in board and time.time() - board[name].time < STALE_SECONDS for name in WORKERS}


def _gauge(name: str, description: str, label: str, values: dict[str, int] | dict[str, bool]) -> Metric:
    gauge = GaugeMetricFamily(name, description, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


@dataclass
class _Collector:
    service: Service

    def collect(self) -> Iterator[Metric]:
        bus, board = self.service.bus, self.service.bus.board()
        cameras = {stored.camera.id: view_of(stored, board) for stored in self.service.cameras.all()}
        merged: dict[str, Metric] = {}
        for family in (family for report in board.values() for family in report.metrics):
            metric = merged.setdefault(family.name, Metric(family.name, family.help, family.type))
            for name, labels, value in family.samples:
                if not labels.get("camera") or labels["camera"] in cameras:
                    metric.add_sample(name, labels, value)
        yield from merged.values()
        up = {
            key: view.state == "online" for key, view in cameras.items() if view.state not in ("finished", "disabled")
        }
        yield _gauge("dave_camera_up", "Whether a camera that should deliver frames does.", "camera", up)
        yield _gauge("dave_worker_up", "Whether a worker is reporting.", "worker", _working(board))
        yield _gauge("dave_queue_depth", "Entries not yet acknowledged.", "queue", bus.depths())
        yield GaugeMetricFamily("dave_entries_set_aside", "Entries that could not be processed.", bus.set_aside())
        yield GaugeMetricFamily(
            "dave_event_subscribers", "Clients of the event WebSocket.", self.service.bell.followers
        )


@router.get("/metrics", response_class=Response, dependencies=[Depends(viewer)])
def metrics(service: Served) -> Response:
    """In Prometheus' text format."""
    return Response(generate_latest(_Collector(service)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The API answers."""
    return {"status": "ok"}


@router.get("/readyz")
def ready(service: Served) -> dict[str, str]:
    """The database, Redis and every worker answer. Otherwise 503, naming what does not."""
    service.history.head()
    if absent := [name for name, working in _working(service.bus.board()).items() if not working]:
        raise HTTPException(503, f"not working: {', '.join(absent)}")
    return {"status": "ok"}
