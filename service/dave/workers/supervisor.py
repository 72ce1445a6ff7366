"""Runs the whole service on one machine: starts it, restarts what dies, and drains it on the way out."""

import logging
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from prometheus_client import Counter

from dave.bus import embedded
from dave.bus.bus import Bus, BusError
from dave.pipeline.models import Models
from dave.schema.report import WORKERS
from dave.schema.settings import Settings
from dave.store.database import Database
from dave.workers import aln, ingest, jobs, notifier, recorder
from dave.workers.process import Child, Stop, stop_all
from dave.workers.reporter import Reporter
from dave_models.errors import DaveError

_TICK_SECONDS = 0.1
_START_SECONDS, _DRAIN_SECONDS, _GRACE_SECONDS = 30, 30, 5

log = logging.getLogger(__name__)


def supervise(
    settings: Settings, database: Database, models: Models, run_api: Callable[[str], None], on_ready: Callable[[], None]
) -> None:
    """Returns after a signal to stop. `run_api` is given the Redis URL, in a process of its own."""
    stop = Stop(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    # Not under the data folder, because a socket's path is limited to about a hundred bytes.
    with tempfile.TemporaryDirectory(prefix="dave-") as private:
        socket, folder = Path(private) / "valkey", settings.data_dir / "queues"
        url = settings.redis_url.get_secret_value() if settings.redis_url else embedded.url_of(socket)
        bus, child = Bus(url), partial(Child, before_fork=database.disconnect)
        servers = [] if settings.redis_url else [child("valkey", partial(embedded.become_valkey, folder, socket))]
        cameras = child("ingest", lambda: ingest.run(bus, database, models, Stop()))
        consumers = [
            child("aln", lambda: aln.run(bus, models, Stop())),
            child("recorder", lambda: recorder.run(bus, database, Stop())),
        ]
        followers = [
            child("notifier", lambda: notifier.run(bus, database, Stop())),
            child("jobs", lambda: jobs.run(bus, database, models, settings.data_dir / "jobs", Stop())),
        ]
        api = child("api", partial(run_api, url))
        try:
            _await_redis(bus, servers, stop, folder)
            if stop:
                return
            _tend(bus, [*servers, *consumers, *followers, api, cameras], stop, on_ready)
            log.info("stopping; press Ctrl-C again to leave what is queued for the next start")
            stop_all([cameras], _GRACE_SECONDS)
            _drain(bus, [*servers, *consumers], stop)
        finally:
            for group in ([cameras], consumers, followers, [api], servers):
                stop_all(group, _GRACE_SECONDS)


def _await_redis(bus: Bus, servers: list[Child], stop: Stop, folder: Path) -> None:
    for server in servers:
        server.tend()
    deadline = time.monotonic() + _START_SECONDS
    while not stop:
        try:
            return bus.prepare()
        except BusError as error:
            if not servers:
                raise DaveError(f"cannot use Redis: {error}") from None
            if not servers[0].alive or time.monotonic() > deadline:
                raise DaveError(f"the embedded Valkey did not start; see {folder / 'valkey.log'}") from None
            time.sleep(0.02)
    return None


def _tend(bus: Bus, children: list[Child], stop: Stop, on_ready: Callable[[], None]) -> None:
    reporter, ready = Reporter(bus, "supervisor"), False
    restarts = Counter("dave_worker_restarts", "Workers restarted.", ["worker"], registry=reporter.registry)
    while not stop:
        for child in children:
            before = child.restarts
            child.tend()
            restarts.labels(child.name).inc(child.restarts - before)
        with suppress(BusError):  # Redis is on its way back.
            reporter.beat()
            if not ready and (ready := bus.board().keys() >= set(WORKERS)):
                on_ready()
        time.sleep(_TICK_SECONDS)


def _drain(bus: Bus, children: list[Child], stop: Stop) -> None:
    deadline = time.monotonic() + _DRAIN_SECONDS
    while stop.requests < 2 and time.monotonic() < deadline:
        with suppress(BusError):
            if not bus.backlog():
                return
        for child in children:
            child.tend()
        time.sleep(_TICK_SECONDS)
