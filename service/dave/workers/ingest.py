"""The ingest worker: takes its share of the cameras that the database says should run, and keeps them running.

It holds a lease on each. While Redis or the database is away nothing moves, and its cameras go on.
"""

import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from dave.bus.bus import Bus, BusError
from dave.bus.leases import RENEW_SECONDS, Holdings
from dave.schema.address import scheme_of
from dave.store.cameras import Cameras, StoredCamera
from dave.store.database import Database, StoreError
from dave.store.runs import Runs
from dave.store.stamps import stamps
from dave.workers.outage import Outage
from dave.workers.placement import Offer, place
from dave.workers.process import Stop, pulse
from dave.workers.reporter import Reporter
from dave.workers.runner import Runner

MEASURE_SECONDS = 30
RECLAIM_SECONDS = 3 * RENEW_SECONDS
"""After Redis has lost the leases, the time that every worker gets to claim the cameras that it is running."""
_TICK_SECONDS, _STAMP_SECONDS = 0.5, 1
_CAMERAS_READ_A_SECOND = 50
"""Changes are announced. In case one was missed the table is read anyway, at a pace that costs next to nothing."""
_IDLE_CORES = 0.01
"""A camera that uses less is offline, and will want what it had when it comes back."""
_NOISE = 1.5
"""A camera's cost is revised when it has changed by this factor."""

log = logging.getLogger(__name__)


def _identity(stored: StoredCamera) -> tuple[int, str]:
    """A running camera follows any other change by itself."""
    return stored.generation, stored.camera.source


def _unseen(stored: StoredCamera) -> bool:
    with suppress(OSError):
        return not scheme_of(stored.camera.url) and not Path(stored.camera.url).exists()
    return True


class Ingest:
    def __init__(
        self, bus: Bus, database: Database, runner: Runner, offer: Offer, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.running: dict[str, StoredCamera] = {}
        self.unplaced = 0
        """Cameras for which no worker has room."""
        self._bus, self._pool, self._database, self._runner = bus, bus.ingest, database, runner
        self._offer, self._clock = offer, clock
        self._known: set[str] = set()
        self._wanted: dict[str, StoredCamera] | None = None
        self._cpu_seconds: dict[str, float] = {}
        self._read_at = self._stamp_at = self._renew_at = self._place_from = float("-inf")
        self._measured_at = clock()
        self._settled: bytes | None = None
        """The pool's version when there was last nothing to do."""

    def hear(self, *, cameras: bool, leases: bool) -> None:
        if cameras:
            self._read_at = self._stamp_at = float("-inf")
        if leases:
            self._renew_at = float("-inf")

    def follow_cameras(self) -> None:
        if self._clock() >= self._read_at:
            self._read_cameras()
        if self.running and self._clock() >= self._stamp_at:
            self._stamp_at = self._clock() + _STAMP_SECONDS
            self._runner.inform(stamps(self._database, self.running))

    def _read_cameras(self) -> None:
        stored = Cameras(self._database).all()
        self._read_at = self._clock() + 1 + len(stored) / _CAMERAS_READ_A_SECOND
        wanted = {each.camera.id: each for each in stored if each.camera.enabled and not each.finished}
        unseen = [camera for camera, each in wanted.items() if _unseen(each)]
        if (wanted, unseen) != (self._wanted, self._offer.unseen):
            self._wanted, self._offer.unseen, self._settled, self._renew_at = wanted, unseen, None, float("-inf")
            identities = {camera: _identity(each) for camera, each in wanted.items()}
            self._stop([camera for camera, each in self.running.items() if identities.get(camera) != _identity(each)])
            self._note_files()
        gone, self._known = self._known, {each.camera.id for each in stored}
        for camera in gone - self._known:
            self._bus.forget(camera)

    def _note_files(self) -> None:
        """A file on the web is known for one only when its reading has begun."""
        reading = Runs(self._database).being_read()
        self._offer.reading = [
            camera
            for camera, each in self.running.items()
            if each.generation in reading or not scheme_of(each.camera.url)
        ]

    def measure(self) -> None:
        """Files are left out: they take whatever CPU the live cameras leave."""
        if (seconds := self._clock() - self._measured_at) < MEASURE_SECONDS:
            return
        self._note_files()
        live, costs = self.running.keys() - self._offer.reading, self._offer.costs
        before, self._cpu_seconds = self._cpu_seconds, {camera: self._runner.cpu_seconds(camera) for camera in live}
        self._measured_at = self._clock()
        for camera in before.keys() & live:
            cores = (self._cpu_seconds[camera] - before[camera]) / seconds
            if cores > _IDLE_CORES and not cores / _NOISE < costs.get(camera, 0) < cores * _NOISE:
                costs[camera] = round(cores, 3)

    def follow_leases(self) -> None:
        if self._wanted is None or self._clock() < self._renew_at:
            return
        self._renew_at = self._clock() + 0.9 * RENEW_SECONDS
        version, joined = self._pool.renew(self._offer.model_dump_json())
        if joined and self.running:  # If Redis forgot this worker, it may have forgotten the others.
            self._place_from = self._clock() + RECLAIM_SECONDS
        if version != self._settled:
            self._settled = version if self._carry_out(self._wanted, self._pool.holdings()) else None

    def _carry_out(self, wanted: dict[str, StoredCamera], holdings: Holdings) -> bool:
        """Do this worker's part of the plan. Returns whether that is all done."""
        me, own, deeds, holders = self._pool.member, self._pool.deeds, holdings.deeds, holdings.holders
        if lost := [camera for camera in self.running if deeds.get(camera, own[camera]) != own[camera]]:
            log.warning("other workers have taken over while this one was out of touch: %s", ", ".join(lost))
            self._stop(lost)
        if forgotten := self.running.keys() - holders.keys():
            self._pool.restore(forgotten)
            self._place_from = self._clock() + RECLAIM_SECONDS
        if self._clock() < self._place_from:
            return False
        offers = {name: Offer.model_validate_json(note) for name, note in holdings.notes.items()}
        plan = place(wanted, offers, holders)
        self.unplaced = len(wanted) - len(plan)
        # Its own that should be elsewhere, and the dead's that nobody needs.
        going = {
            camera: plan.get(camera)
            for camera, holder in holders.items()
            if (plan.get(camera) != me if holder == me else holder not in offers and camera not in wanted)
        }
        self._stop(going.keys() & self.running.keys())
        self._pool.hand_over(going)
        mine = [camera for camera, worker in plan.items() if worker == me and camera not in self.running]
        if mine:  # Its lease may be free because another worker has seen, and this one not yet, that it is to stop.
            self._read_cameras()
            if self._wanted is not wanted:
                return False
        # A few at a time, so that the first worker to come up does not start a whole city's cameras.
        free = [camera for camera in mine if holders.get(camera) not in offers][: max(4, round(self._offer.cores))]
        ready = {camera: deeds[camera] for camera in mine if holders.get(camera) == me} | self._pool.take(free)
        measured = {camera: cost for offer in offers.values() for camera, cost in offer.costs.items()}
        for camera, deed in ready.items():
            self.running[camera], own[camera] = wanted[camera], deed
            self._runner.start(wanted[camera])
            if not scheme_of(wanted[camera].camera.url):
                self._offer.reading.append(camera)
            elif camera in measured:
                self._offer.costs[camera] = measured[camera]
        # The cost of a camera that is on its way to another worker is kept, until that one has it.
        others = {camera for name, offer in offers.items() if name != me for camera in offer.costs}
        self._offer.costs = {
            camera: cost
            for camera, cost in self._offer.costs.items()
            if camera in self.running or (camera in wanted and camera not in others)
        }
        return not going and not free

    def _stop(self, cameras: Collection[str]) -> None:
        self._runner.stop(cameras)
        for camera in cameras:
            del self.running[camera], self._pool.deeds[camera]
            self._cpu_seconds.pop(camera, None)

    def close(self) -> None:
        """The others take over as soon as its cameras have said their last."""
        self._stop(list(self.running))
        with suppress(BusError):
            self._pool.leave()


def run(bus: Bus, database: Database, runner: Runner, offer: Offer, stop: Stop, *, device: str) -> None:
    reporter, ingest = Reporter(bus, "ingest", device=device), Ingest(bus, database, runner, offer)
    no_database, no_redis = Outage("ingest", StoreError), Outage("ingest", BusError)
    news = None
    try:
        while not stop:
            with no_redis:
                with no_database:
                    ingest.follow_cameras()
                    ingest.measure()
                with no_database:
                    ingest.follow_leases()
                reporter.about |= {"cameras": len(ingest.running), "unplaced": ingest.unplaced}
                reporter.beat()
                cameras, leases = next(news := news or bus.ingest_news(every_seconds=_TICK_SECONDS))
                ingest.hear(cameras=cameras, leases=leases)
            if no_redis.ongoing:
                news = None
                pulse()
            runner.tend()
            # However fast the news comes, it is acted on some times a second at most.
            time.sleep(_TICK_SECONDS if no_redis.ongoing else 0.02 + len(ingest.running) / 1000)
    finally:
        ingest.close()
