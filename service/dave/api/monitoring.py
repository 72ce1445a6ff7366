"""Metrics and health checks."""

import time
from collections.abc import Iterator, Mapping
from typing import get_args

from fastapi import APIRouter, Depends, HTTPException, Response

from dave.api import exposition, webhooks
from dave.api.access import viewer
from dave.api.cameras import view_of
from dave.api.service import Served, Service
from dave.bus.totals import Totals
from dave.schema.job import JobState
from dave.schema.metrics import Metric
from dave.schema.report import STALE_SECONDS, WORKERS, Report
from dave.schema.webhook import WebhookView
from dave.store.jobs import Jobs

router = APIRouter(tags=["monitoring"])


def _working(board: dict[str, Report]) -> dict[str, bool]:
    return {name: name in board and time.time() - board[name].time < STALE_SECONDS for name in WORKERS}


def _family(name: str, description: str, label: str, values: Mapping[str, float]) -> Iterator[str]:
    return exposition.family(Metric(name, description, (label,)), {(key,): value for key, value in values.items()})


def _single(name: str, description: str, value: float | None) -> Iterator[str]:
    return exposition.family(Metric(name, description), {} if value is None else {(): value})


def _webhook_metrics(views: list[WebhookView]) -> Iterator[str]:
    up = {view.id: view.state == "ok" for view in views if view.enabled or view.last_error}
    yield from _family("dave_webhook_up", "Whether a receiver took what it was last sent.", "webhook", up)
    for name, description, field in (
        ("dave_webhook_behind", "Events in the log beyond a webhook's cursor.", "behind"),
        ("dave_webhook_delivered_total", "Events that a receiver has taken.", "delivered"),
        ("dave_webhook_failures_total", "Attempts to deliver that failed.", "failures"),
    ):
        yield from _family(name, description, "webhook", {view.id: getattr(view, field) for view in views})


def _lines(service: Service) -> Iterator[str]:
    bus, board = service.bus, service.bus.board()
    cameras = {stored.camera.id: view_of(stored, board) for stored in service.cameras.all()}
    yield from exposition.counted(Totals(bus._redis).read(cameras), cameras)
    up = {key: view.state == "online" for key, view in cameras.items() if view.state not in ("finished", "disabled")}
    yield from _family("dave_camera_up", "Whether a camera that should deliver frames does.", "camera", up)
    yield from _family("dave_worker_up", "Whether a worker is reporting.", "worker", _working(board))
    yield from _family("dave_queue_depth", "Entries not yet acknowledged.", "queue", bus.depths())
    yield from _single("dave_entries_set_aside", "Entries that could not be processed.", bus.set_aside())
    yield from _single("dave_event_subscribers", "Clients of the event WebSocket.", service.bell.followers)
    jobs = dict.fromkeys(get_args(JobState), 0) | Jobs(service.database).counts()
    yield from _family("dave_jobs", "Jobs in each state.", "state", jobs)
    yield from _webhook_metrics(webhooks.views(service, "viewer"))


@router.get("/metrics", response_class=Response, dependencies=[Depends(viewer)])
def metrics(service: Served) -> Response:
    """In Prometheus' text format."""
    return Response("".join(_lines(service)), media_type=exposition.CONTENT_TYPE)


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
