"""The recorder: applies each run's observations in order, commits, and only then acknowledges."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, Counter

from dave.bus.bus import Bus
from dave.bus.queue import Delivery
from dave.pipeline.events import Ledger, Outcome
from dave.schema.entries import Candidate, Observation, RunReport
from dave.store.database import Database, StoreError
from dave.store.recording import Batch, open_batch
from dave.store.runs import Run
from dave.workers.process import Stop
from dave.workers.reporter import Reporter

MISSING_SECONDS = 30
"""How long later entries wait for one that is missing."""
SILENT_SECONDS = 60
"""A live run reports every ten seconds. After this long without a word, its process is taken to be gone."""
_BATCH = 256
_SWEEP_SECONDS = 5
_CUT_SHORT = "its process stopped unexpectedly"

log = logging.getLogger(__name__)


@dataclass
class _Book:
    run: Run
    ledger: Ledger
    heard_at: float
    progressed_at: float
    early: dict[int, list[Delivery[Observation]]] = field(default_factory=lambda: defaultdict(list))


class Recorder:
    def __init__(
        self, database: Database, registry: CollectorRegistry, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._database, self._clock = database, clock
        self._books: dict[int, _Book] = {}
        self._tally: list[Counter] = []
        self._events = Counter("dave_events", "Events stored.", ["camera", "kind"], registry=registry)
        self._vehicles = Counter(
            "dave_vehicles", "Arrivals, counted at exit.", ["camera", "category"], registry=registry
        )
        self._rejected = Counter("dave_tracks_rejected", "Tracks never verified.", ["camera"], registry=registry)

    @contextmanager
    def _transaction(self) -> Iterator[Batch]:
        """If it fails, all that is in memory is dropped, to be read from the database again."""
        self._tally = []
        try:
            with open_batch(self._database) as batch:
                yield batch
        except StoreError:
            self._books.clear()
            raise
        for counter in self._tally:
            counter.inc()

    def record(self, deliveries: list[Delivery[Observation]]) -> list[Delivery[Observation]]:
        """Returns the deliveries that are now dealt with: not those that came early, but those that they waited for."""
        done = []
        with self._transaction() as batch:
            for delivery in deliveries:
                entry = delivery.item.entry
                book = self._book(batch, entry.epoch)
                if book and not book.early:
                    book.progressed_at = self._clock()
                if book and entry.number >= book.run.next_number:
                    book.early[entry.number].append(delivery)
                else:
                    done.append(delivery)
                if book:
                    book.heard_at = self._clock()
            for _, book in sorted(self._books.items()):
                done += self._advance(batch, book)
        return done

    def close_abandoned(self) -> None:
        """Call when the queues are empty, since only then does silence mean that a run has nothing more to say."""
        with self._transaction() as batch:
            for run in batch.open_runs():
                book, stored = self._book(batch, run.epoch), batch.camera(run.origin.camera)
                will_resume = run.reading and stored and stored.generation == run.generation
                if book and not will_resume and self._clock() - book.heard_at > SILENT_SECONDS:
                    self._cut_short(batch, book)

    def _book(self, batch: Batch, epoch: int) -> _Book | None:
        if epoch not in self._books and (run := batch.run(epoch)) and not run.closed:
            self._books[epoch] = _Book(run, Ledger(run.origin, batch.dossiers(epoch)), self._clock(), self._clock())
        return self._books.get(epoch)

    def _advance(self, batch: Batch, book: _Book) -> list[Delivery[Observation]]:
        run, done = book.run, []
        if book.early and run.next_number not in book.early and self._clock() - book.progressed_at > MISSING_SECONDS:
            log.error("camera %s: entry %d of run %d never came", run.origin.camera, run.next_number, run.epoch)
            run.next_number = min(book.early)
        if run.next_number not in book.early:
            return []
        if stored := batch.camera(run.origin.camera):
            book.ledger.origin = stored.camera.origin
        if run.last_time is None:
            self._take_over(batch, run)
        while copies := book.early.pop(run.next_number, None):
            run.next_number, run.last_time = run.next_number + 1, copies[0].item.entry.time
            self._apply(batch, book, copies[0].item)
            done += copies
        book.progressed_at = self._clock()
        batch.save_run(run)
        return done

    def _take_over(self, batch: Batch, run: Run) -> None:
        """End the camera's earlier runs. A mere report that a file cannot be reached leaves its reading to resume."""
        for old in batch.open_runs():
            resumes = old.reading and not run.reading and old.generation == run.generation
            replaced = old.origin.camera == run.origin.camera and old.epoch < run.epoch and not resumes
            if replaced and (book := self._book(batch, old.epoch)) and not book.early:
                self._cut_short(batch, book)

    def _apply(self, batch: Batch, book: _Book, observation: Observation) -> None:
        entry, outcome = observation.entry, book.ledger.apply(observation)
        if isinstance(entry, Candidate):
            batch.add_evidence(entry, outcome.changed[0][0])
        self._store(batch, book, outcome)
        if entry.kind == "analysed":
            batch.add_span(entry)
        elif entry.kind == "ended":
            self._close(batch, book)
            if entry.reason == "finished":
                batch.mark_finished(book.run, entry.error)

    def _cut_short(self, batch: Batch, book: _Book) -> None:
        """Say for a run that fell silent what it would have said last."""
        run = book.run
        if run.last_time is not None:
            place = {"camera": run.origin.camera, "epoch": run.epoch, "number": run.next_number, "time": run.last_time}
            end = RunReport.model_validate(
                {**place, "fvpn": "", "kind": "ended", "reason": "error", "error": _CUT_SHORT}
            )
            self._store(batch, book, book.ledger.report(end, batch.last_models(run.origin.camera)))
            batch.end_last_span(end)
        self._close(batch, book)

    def _close(self, batch: Batch, book: _Book) -> None:
        book.run.closed = True
        batch.save_run(book.run)
        del self._books[book.run.epoch]

    def _store(self, batch: Batch, book: _Book, outcome: Outcome) -> None:
        origin = book.ledger.origin
        for dossier, vehicle in outcome.changed:
            batch.save_vehicle(book.run.epoch, origin, dossier, vehicle)
            if dossier.exit_reason and not vehicle:
                self._tally.append(self._rejected.labels(origin.camera))
            elif dossier.exit_reason and vehicle and not vehicle.already_present:
                self._tally.append(self._vehicles.labels(origin.camera, vehicle.category.value))
        batch.append(outcome.events)
        self._tally += [self._events.labels(event.camera, event.kind) for event in outcome.events]


def run(bus: Bus, database: Database, stop: Stop) -> None:
    reporter = Reporter(bus, "recorder")
    recorder, seconds, swept_at = Recorder(database, reporter.registry), reporter.stage("recorder"), time.monotonic()
    held: dict[bytes, Delivery[Observation]] = {}
    again: list[Delivery[Observation]] = []
    while not stop:
        deliveries = again or bus.observations.claim("recorder", limit=_BATCH, wait_seconds=0.25)
        held |= {delivery.id: delivery for delivery in deliveries}
        try:
            if held:
                with seconds.time():
                    done = recorder.record(deliveries)
                # Last, so that a crash means a redelivery and not a loss.
                bus.observations.acknowledge([held.pop(delivery.id) for delivery in done])
                bus.announce_events()
            elif time.monotonic() - swept_at > _SWEEP_SECONDS and not bus.backlog():
                swept_at = time.monotonic()
                recorder.close_abandoned()
        except StoreError as error:  # Such as a full disk. Dying of it would get innocent entries set aside.
            if not again:
                log.error("cannot record, and will keep trying: %s", error)
            again = list(held.values())
            time.sleep(1)
        else:
            again = []
            reporter.beat()
