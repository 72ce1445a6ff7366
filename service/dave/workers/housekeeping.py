"""Chores of the jobs worker: retention, and seeing that every stored vehicle can be searched for."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from dave.schema.job import JobQuery
from dave.schema.retention import Retention
from dave.store.database import Database
from dave.store.graph import settle_some
from dave.store.jobs import BusyError, Jobs
from dave.store.preferences import load_preference
from dave.store.reembedding import Reembedding
from dave.store.removal import sweep

_LOOK_SECONDS, ROUND_SECONDS = 2, 60
_WORK_SECONDS = 0.25
RETRY_SECONDS = 3600
"""After an embedding job has failed or was cancelled."""
_PAUSE_SECONDS = 0.02
"""Between transactions. SQLite's writers do not queue, but sleep and try again, so the lock must be left free."""


class Housekeeper:
    def __init__(
        self,
        database: Database,
        model: str,
        clock: Callable[[], float] = time.time,
        scrub_queues: Callable[[], None] = lambda: None,
    ) -> None:
        self._scrub_queues = scrub_queues
        self._database, self._model, self._clock = database, model, clock
        self._retention = Retention()
        self._sweep: Iterator[int] | None = None
        self._removed = 0
        self._began, self._looked_at, self._round_at = clock(), 0.0, 0.0

    def tend(self) -> None:
        """Does a moment's work at most. A new retention applies within seconds, and stops what the old one began."""
        if abs((now := self._clock()) - self._looked_at) >= _LOOK_SECONDS:
            self._looked_at, retention = now, load_preference(self._database, Retention())
            due = abs(now - self._round_at) >= ROUND_SECONDS
            if retention != self._retention or (due and not self._sweep):
                self._retention, self._sweep = retention, sweep(self._database, retention, now)
            if due:
                self._round_at = now
                self._order_embeddings(now)
            while settle_some(self._database) and abs(self._clock() - now) < _LOOK_SECONDS:
                pass
        if self._sweep:
            self._work(self._sweep)

    def _work(self, steps: Iterator[int]) -> None:
        until = time.monotonic() + _WORK_SECONDS
        for removed in steps:
            self._removed += removed
            if time.monotonic() > until:
                return
            time.sleep(_PAUSE_SECONDS)
        if self._removed:
            self._database.scrub()
            self._scrub_queues()
        self._sweep, self._removed = None, 0

    def _order_embeddings(self, now: float) -> None:
        jobs = Jobs(self._database)
        for last in jobs.page(JobQuery(kind="embed", limit=1)).items:
            resting = (
                last.ended and last.state != "done" and last.ended.timestamp() > max(now - RETRY_SECONDS, self._began)
            )
            if resting or not last.ended:
                return
        if Reembedding(self._database, self._model).is_needed():
            with suppress(BusyError):  # Another jobs worker was quicker.
                jobs.add("embed", None, {"model": self._model}, sole=True)
