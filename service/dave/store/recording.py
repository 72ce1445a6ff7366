"""What the recorder reads and writes, all within one transaction."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Update, delete, func, select, update

from dave.schema.camera import Origin
from dave.schema.dossier import Dossier
from dave.schema.entries import Candidate, RunReport
from dave.schema.event import Event, Vehicle
from dave.schema.filters import EventQuery
from dave.schema.rules import Roster
from dave.store.bulk import Bulk
from dave.store.cameras import StoredCamera, select_camera, select_cameras
from dave.store.database import Database
from dave.store.history import select_events
from dave.store.pending import Pending, Row, Saved
from dave.store.rows import add_missing, apply, change
from dave.store.runs import Run, as_run
from dave.store.tables import cameras, dossiers, events, runs, spans

_CROWD = 32


def _lengthening(bulk: Bulk) -> Update:
    new = bulk.values
    same_rules = (spans.c.roster == new["roster"]) | (new["since"] == new["until"])
    previous = update(spans).where(spans.c.epoch == new["epoch"], spans.c.until == new["since"], same_rules)
    return previous.values(until=new["until"])


class Batch:
    """Vehicles, events, spans and the runs' progress are held back, and written together at the end."""

    def __init__(self, connection: Connection, *, keeps_pictures: bool) -> None:
        self.keeps_pictures = keeps_pictures
        """False while the disk is nearly full."""
        self.hurried = False
        """With news from many cameras at once, what can wait is left for later."""
        self._connection, self._pending = connection, Pending()
        self._execute = connection.execute
        self._cameras: dict[str, StoredCamera] = {}
        self._runs: dict[int, Run] = {}
        self._spans: dict[int, Row] = {}

    def expect(self, camera_ids: Collection[str]) -> None:
        """The cameras that the batch has news from. They are looked up in one go."""
        self.hurried = len(camera_ids) >= _CROWD
        if camera_ids:
            self._cameras |= {stored.camera.id: stored for stored in select_cameras(self._connection, camera_ids)}

    def camera(self, camera_id: str) -> StoredCamera | None:
        return self._cameras.get(camera_id) or select_camera(self._connection, camera_id)

    def run(self, epoch: int) -> Run | None:
        self._write_runs()
        row = self._execute(select(runs).where(runs.c.epoch == epoch)).first()
        return as_run(row) if row else None

    def open_runs(self, camera: str | None = None) -> list[Run]:
        self._write_runs()
        query = select(runs).where(~runs.c.closed).order_by(runs.c.epoch)
        return [as_run(row) for row in self._execute(query.where(runs.c.camera == camera) if camera else query)]

    def last_models(self, camera_id: str) -> str:
        """The models' version in the camera's newest event."""
        self.flush()
        newest = select_events(self._connection, EventQuery(camera=[camera_id], order="newest", limit=1)).items
        return Event.model_validate_json(newest[0]).models if newest else ""

    def dossiers(self, epoch: int) -> list[Dossier]:
        rows = self._execute(select(dossiers.c.id, dossiers.c.body).where(dossiers.c.epoch == epoch))
        return [Dossier.model_validate_json(body) for _, body in sorted(rows)]

    def save_run(self, run: Run) -> None:
        self._runs[run.epoch] = run

    def _write_runs(self) -> None:
        rows = [
            {"epoch": run.epoch, "next_number": run.next_number, "last_time": run.last_time, "closed": run.closed}
            for run in self._runs.values()
        ]
        change(self._connection, runs, rows)
        self._runs = {}

    def mark_finished(self, run: Run, damage: str | None) -> None:
        self._execute(
            update(cameras).where(cameras.c.generation == run.generation), {"finished": True, "damage": damage}
        )

    def add_span(self, report: RunReport) -> None:
        """It lengthens the span that it follows on from, if there is one with the same rules."""
        roster = (report.roster or self._roster(report.camera)).model_dump_json()
        if report.epoch in self._spans:
            self._write_spans()
        self._spans[report.epoch] = {
            "epoch": report.epoch,
            "since": report.since,
            "until": report.time,
            "roster": roster,
        }

    def _write_spans(self) -> None:
        rows, self._spans = list(self._spans.values()), {}
        apply(self._connection, spans, rows, _lengthening)
        add_missing(self._connection, spans, rows)  # One that has been lengthened has the same key.

    def end_last_span(self, end: RunReport) -> None:
        """A run that was cut short has counted beyond its last report, and perhaps made none."""
        self.flush()
        own = spans.c.epoch == end.epoch
        if (until := self._connection.scalar(select(func.max(spans.c.until)).where(own))) is not None:
            self._execute(update(spans).where(own, spans.c.until == until), {"until": max(until, end.time)})
        elif began := self._connection.scalar(select(events.c.time).where(events.c.id == end.event_id("began"))):
            self.add_span(end.model_copy(update={"since": min(began, end.time)}))

    def retract_spans(self, report: RunReport) -> None:
        """The picture has been of no use from the report's `since` on, so that time was not analysed."""
        self._write_spans()
        own = spans.c.epoch == report.epoch
        self._execute(delete(spans).where(own, spans.c.since >= report.since))
        self._execute(update(spans).where(own, spans.c.until > report.since), {"until": report.since})

    def _roster(self, camera_id: str) -> Roster:
        """For a report that names none, as those of format 1 do."""
        return stored.camera.roster if (stored := self.camera(camera_id)) else Roster()

    def add_evidence(self, candidate: Candidate, dossier: Dossier) -> None:
        first, own = len(dossier.evidence) - len(candidate.crops), {"vehicle": dossier.id}
        for number, index in enumerate(dossier.shown):
            if index >= first:
                crop = candidate.crops[index - first]
                self._pending.crops[dossier.id, number] = {
                    **own,
                    "number": number,
                    "time": crop.time,
                    "jpeg": crop.jpeg,
                }
        if candidate.path:
            self._pending.paths.append({**own, "revision": candidate.revision, "points": candidate.path})
        if candidate.scene:
            self._pending.scenes.append({**own, **dict(candidate.scene)})

    def save_vehicle(self, epoch: int, origin: Origin, dossier: Dossier, vehicle: Vehicle | None) -> None:
        self._pending.dossiers[dossier.id] = epoch, dossier
        if vehicle:
            self._pending.vehicles[dossier.id] = Saved(epoch, origin, dossier, vehicle)

    def append(self, new: list[Event]) -> None:
        """They get their `seq` when they are written. The write lock is held, so it rises in commit order."""
        self._pending.events += new

    def flush(self) -> None:
        pending, self._pending = self._pending, Pending()
        pending.settles = not self.hurried or self._connection.dialect.name == "sqlite"
        pending.write(self._connection)
        self._write_runs()
        self._write_spans()


@contextmanager
def open_batch(database: Database) -> Iterator[Batch]:
    with database.write() as connection:
        yield (batch := Batch(connection, keeps_pictures=database.disk.admit(connection)))
        batch.flush()
