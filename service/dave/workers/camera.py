"""One camera's process: connects, turns frames into candidates, and reconnects for ever."""

import hashlib
import os
import random
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import chain

from dave.bus.bus import Bus
from dave.pipeline.candidates import Spotter
from dave.pipeline.models import Models
from dave.store.cameras import Cameras, StoredCamera
from dave.store.database import Database
from dave.store.runs import Reading, Run, Runs
from dave.video.errors import CameraAuthError, SourceError
from dave.video.frames import Frame, Recording, Source
from dave.video.source import open_source
from dave.workers.health import CameraHealth
from dave.workers.process import Stop
from dave.workers.watchers import Watchers
from dave.workers.weights import CameraWeights
from dave_models.pictures import encode_jpeg

MAX_BACKLOG = 5000
"""Queued entries, of about 15 kB each, at which live cameras stop analysing. Files wait at a tenth of it."""
_POLL_SECONDS = 0.2
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 10.0
_AUTH_RETRY_SECONDS = 60.0
"""Many cameras lock the account after a few wrong passwords in a row."""


@contextmanager
def _interrupted_by_sigterm(source: Source) -> Iterator[None]:
    """Outside this there is nothing to hand over, and SIGTERM ends the process even in a blocking call."""
    stop = Stop(then=source.interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if stop:
            signal.raise_signal(signal.SIGTERM)


class CameraWorker:
    def __init__(self, stored: StoredCamera, bus: Bus, database: Database, models: Models) -> None:
        self._stored, self._bus, self._models = stored, bus, models
        self._cameras, self._runs = Cameras(database), Runs(database)
        self._id = stored.camera.id
        self._health, self._watchers = CameraHealth(bus, self._id, stored.generation), Watchers(bus, self._id)
        self._weights = CameraWeights(models, database, stored.camera)
        self._outage_announced = False
        self._backlog, self._polled_at = 0, 0.0

    def run(self, *, after_crash: bool) -> None:
        if after_crash:
            self._health.failed("its process stopped unexpectedly, and has been started again")
        delay = _FIRST_RETRY_SECONDS
        while True:
            self._weights.refresh()  # A file keeps these to its end, so that reading it again gives the same entries.
            _ = self._models.detector  # Loaded before connecting, so that the first frames do not wait for it.
            self._health.beat()
            began = time.monotonic()
            try:
                with open_source(self._stored.camera.source, threads=self._models.threads) as source:
                    if source.recording:
                        self._read_file(source, source.recording)
                    else:
                        self._watch_stream(source)
            except SourceError as error:
                self._announce_outage(str(error))
                steady = time.monotonic() - began > 2 * _LAST_RETRY_SECONDS
                delay = _FIRST_RETRY_SECONDS if steady else min(2 * delay, _LAST_RETRY_SECONDS)
                self._idle(
                    (_AUTH_RETRY_SECONDS if isinstance(error, CameraAuthError) else delay) * random.uniform(0.5, 1)
                )

    def _idle(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._health.beat()
            time.sleep(min(left, 1))

    def _announce_outage(self, error: str) -> None:
        """One `camera.offline` for an outage, however many attempts it lasts."""
        self._health.failed(error)
        if not self._outage_announced:
            spotter = Spotter(self._models, self._id, self._runs.begin(self._stored).epoch, self._stored.camera.scope)
            self._bus.candidates.put(spotter.finish("error", error=error, now=time.time()))
            self._outage_announced = True

    def _poll(self) -> None:
        if time.monotonic() - self._polled_at >= _POLL_SECONDS:
            self._polled_at, demand = time.monotonic(), self._bus.demand(self._id)
            self._backlog, self._watchers.feeds = demand.backlog, demand.watched

    def _analyse(self, spotter: Spotter, frame: Frame, run: Run) -> None:
        with self._health.seconds.time():
            tracks, entries = spotter.see(frame)
        if entries := [entry for entry in entries if entry.number >= run.next_number]:
            self._bus.candidates.put(entries)
        self._watchers.show(frame, tracks, spotter)
        self._health.analysed(frame)

    def _watch_stream(self, source: Source) -> None:
        frames = iter(source)
        first = next(frames)  # A run begins with its first frame: until then the camera is not online.
        with _interrupted_by_sigterm(source):
            run = self._runs.begin(self._stored)
            spotter = Spotter(self._models, self._id, run.epoch, self._stored.camera.scope)
            try:
                self._follow(chain([first], frames), spotter, run)
            except SourceError as error:
                self._bus.candidates.put(spotter.finish("error", error=str(error)))
                self._outage_announced = True
                raise
            self._bus.candidates.put(spotter.finish("stopped"))

    def _follow(self, frames: Iterator[Frame], spotter: Spotter, run: Run) -> None:
        checked_at, previous = time.monotonic(), None
        for frame in frames:
            self._poll()
            self._health.dropped.inc(0 if previous is None else frame.number - previous - 1)
            previous = frame.number
            if self._backlog < MAX_BACKLOG:
                self._analyse(spotter, frame, run)
            else:
                self._health.dropped.inc()
                self._health.beat()
            if time.monotonic() - checked_at > 1:
                checked_at, self._stored = time.monotonic(), self._refreshed()
                spotter.scope = self._stored.camera.scope
                self._weights.refresh()
                # The recorder gives up on a run whose process was held up for long.
                if self._runs.is_closed(run.epoch):
                    return

    def _refreshed(self) -> StoredCamera:
        stored = self._cameras.get(self._id)
        return stored if stored and stored.generation == self._stored.generation else self._stored

    def _file_run(self, recording: Recording) -> Run:
        """The run that was cut short, where reading again will repeat it exactly; else one that goes on from there."""
        self._stored = self._refreshed()
        camera = self._stored.camera
        inputs = self._models.fvpn.version, self._models.device, version("dave-vision"), camera.scope, recording.frames
        fingerprint = hashlib.sha256(repr(inputs).encode()).hexdigest()
        last = self._runs.last_reading(self._stored)
        if last and last.reading and last.reading.fingerprint != fingerprint:
            while self._bus.backlog():  # How far the last run got is known once its entries are recorded.
                self._idle(0.02)
            last = self._runs.last_reading(self._stored)
        if not (last and last.reading):
            start = camera.start_time.timestamp() if camera.start_time else recording.start
            return self._runs.begin(self._stored, Reading(fingerprint=fingerprint, start=start))
        if last.reading.fingerprint == fingerprint:
            return last
        done_until = max(last.reading.done_until, last.last_time or 0)
        return self._runs.begin(
            self._stored, Reading(fingerprint=fingerprint, start=last.reading.start, done_until=done_until)
        )

    def _read_file(self, source: Source, recording: Recording) -> None:
        """A stop needs no farewell here: the run stays open, and the next start reads on."""
        os.nice(max(0, 5 - os.nice(0)))  # A file would take all the CPU that it can get, and live cameras cannot wait.
        run = self._file_run(recording)
        assert run.reading
        recording.start = run.reading.start
        spotter, frame = Spotter(self._models, self._id, run.epoch, self._stored.camera.scope), None
        for frame in source:
            self._poll()
            while self._backlog > MAX_BACKLOG // 10:
                self._idle(_POLL_SECONDS)
                self._poll()
            if frame.time > run.reading.done_until:
                self._analyse(spotter, frame, run)
        if frame:
            self._bus.keep_still(self._id, encode_jpeg(frame.picture.to_bgr()))
        self._health.finished(recording.damage)
        self._bus.candidates.put(spotter.finish("finished", error=recording.damage, now=frame.time if frame else None))
        self._idle(float("inf"))  # Until the recorder has marked the camera finished, and ingest ends this process.
