"""Metrics and health checks."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Depends, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from dave.api import webhooks
from dave.api.access import viewer
from dave.api.cameras import view_of
from dave.api.service import Served, Service
from dave.schema.job import JobState
from dave.schema.report import STALE_SECONDS, WORKERS, Report
from dave.schema.webhook import WebhookView
from dave.store.jobs import Jobs

router = APIRouter(tags=["monitoring"])


def _working(board: dict[str, Report]) -> dict[str, bool]:
    return {name: name in board and time.time() - board[name].time < STALE_SECONDS for name in WORKERS}


def _family(name: str, description: str, label: str, values: Mapping[str, int]) -> Metric:
    family = (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(name, description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _webhook_metrics(views: list[WebhookView]) -> Iterator[Metric]:
    up = {view.id: view.state == "ok" for view in views if view.enabled or view.last_error}
    yield _family("dave_webhook_up", "Whether a receiver took what it was last sent.", "webhook", up)
    for name, description, field in (
        ("dave_webhook_behind", "Events in the log beyond a webhook's cursor.", "behind"),
        ("dave_webhook_delivered_total", "Events that a receiver has taken.", "delivered"),
        ("dave_webhook_failures_total", "Attempts to deliver that failed.", "failures"),
    ):
        yield _family(name, description, "webhook", {view.id: getattr(view, field) for view in views})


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
        yield _family("dave_camera_up", "Whether a camera that should deliver frames does.", "camera", up)
        yield _family("dave_worker_up", "Whether a worker is reporting.", "worker", _working(board))
        yield _family("dave_queue_depth", "Entries not yet acknowledged.", "queue", bus.depths())
        yield GaugeMetricFamily("dave_entries_set_aside", "Entries that could not be processed.", bus.set_aside())
        yield GaugeMetricFamily(
            "dave_event_subscribers", "Clients of the event WebSocket.", self.service.bell.followers
        )
        jobs = dict.fromkeys(get_args(JobState), 0) | Jobs(self.service.database).counts()
        yield _family("dave_jobs", "Jobs in each state.", "state", jobs)
        yield from _webhook_metrics(webhooks.views(self.service, "viewer"))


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
