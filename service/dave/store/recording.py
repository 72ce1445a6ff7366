"""What the recorder reads and writes, all within one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, func, insert, select, update

from dave.schema.camera import Origin
from dave.schema.dossier import Dossier
from dave.schema.entries import Candidate, RunReport
from dave.schema.event import Event, Vehicle
from dave.schema.rules import Roster
from dave.store.cameras import StoredCamera, select_camera
from dave.store.database import Database
from dave.store.history import newest_seq
from dave.store.runs import Run, as_run
from dave.store.tables import cameras, crops, dossiers, events, paths, runs, spans, vehicles
from dave.store.tallies import tally
from dave_models.labels import ATTRIBUTES


def _attribute_columns(vehicle: Vehicle | None) -> dict[str, str | None]:
    return {name: getattr(vehicle, name).value if vehicle else None for name in ATTRIBUTES}


class Batch:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._execute = connection.execute

    def camera(self, camera_id: str) -> StoredCamera | None:
        return select_camera(self._connection, camera_id)

    def run(self, epoch: int) -> Run | None:
        row = self._execute(select(runs).where(runs.c.epoch == epoch)).first()
        return as_run(row) if row else None

    def open_runs(self) -> list[Run]:
        return [as_run(row) for row in self._execute(select(runs).where(~runs.c.closed).order_by(runs.c.epoch))]

    def last_models(self, camera_id: str) -> str:
        """The models' version in the camera's newest event."""
        query = select(events.c.body).where(events.c.camera == camera_id).order_by(events.c.seq.desc()).limit(1)
        return Event.model_validate_json(body).models if (body := self._connection.scalar(query)) else ""

    def dossiers(self, epoch: int) -> list[Dossier]:
        query = select(dossiers.c.body).where(dossiers.c.epoch == epoch).order_by(dossiers.c.id)
        return [Dossier.model_validate_json(body) for body in self._connection.scalars(query)]

    def save_run(self, run: Run) -> None:
        progress = {"next_number": run.next_number, "last_time": run.last_time, "closed": run.closed}
        self._execute(update(runs).where(runs.c.epoch == run.epoch), progress)

    def mark_finished(self, run: Run, damage: str | None) -> None:
        self._execute(
            update(cameras).where(cameras.c.generation == run.generation), {"finished": True, "damage": damage}
        )

    def add_span(self, report: RunReport) -> None:
        """It lengthens the span that it follows on from, if there is one with the same rules."""
        roster = (report.roster or self._roster(report.camera)).model_dump_json()
        previous = update(spans).where(
            spans.c.epoch == report.epoch,
            spans.c.until == report.since,
            (spans.c.roster == roster) | (report.since == report.time),
        )
        if not self._execute(previous, {"until": report.time}).rowcount:
            span = {"epoch": report.epoch, "since": report.since, "until": report.time, "roster": roster}
            self._execute(insert(spans), span)

    def end_last_span(self, end: RunReport) -> None:
        """A run that was cut short has counted beyond its last report, and perhaps made none."""
        own = spans.c.epoch == end.epoch
        if (until := self._connection.scalar(select(func.max(spans.c.until)).where(own))) is not None:
            self._execute(update(spans).where(own, spans.c.until == until), {"until": max(until, end.time)})
        elif began := self._connection.scalar(select(events.c.time).where(events.c.id == end.event_id("began"))):
            self.add_span(end.model_copy(update={"since": min(began, end.time)}))

    def retract_spans(self, report: RunReport) -> None:
        """The picture has been of no use from the report's `since` on, so that time was not analysed."""
        own = spans.c.epoch == report.epoch
        self._execute(delete(spans).where(own, spans.c.since >= report.since))
        self._execute(update(spans).where(own, spans.c.until > report.since), {"until": report.since})

    def _roster(self, camera_id: str) -> Roster:
        """For a report that names none, as those of format 1 do."""
        return stored.camera.roster if (stored := self.camera(camera_id)) else Roster()

    def add_evidence(self, candidate: Candidate, dossier: Dossier) -> None:
        first = len(dossier.evidence) - len(candidate.crops)
        for number, index in enumerate(dossier.shown):
            if index >= first:
                crop, key = candidate.crops[index - first], {"vehicle": dossier.id, "number": number}
                self._execute(delete(crops).filter_by(**key))
                self._execute(insert(crops), {**key, "time": crop.time, "jpeg": crop.jpeg})
        if candidate.path:
            self._execute(
                insert(paths), {"vehicle": dossier.id, "revision": candidate.revision, "points": candidate.path}
            )

    def save_vehicle(self, epoch: int, origin: Origin, dossier: Dossier, vehicle: Vehicle | None) -> None:
        self._execute(delete(dossiers).where(dossiers.c.id == dossier.id))
        if dossier.exit_reason is None:
            self._execute(insert(dossiers), {"id": dossier.id, "epoch": epoch, "body": dossier.model_dump_json()})
        if vehicle:
            news = {"last_seen": vehicle.last_seen.timestamp(), "body": vehicle.model_dump_json()}
            news |= _attribute_columns(vehicle)
            if not self._execute(update(vehicles).where(vehicles.c.id == vehicle.id), news).rowcount:
                facts = {"id": vehicle.id, "camera": vehicle.camera, "first_seen": vehicle.first_seen.timestamp()}
                self._execute(insert(vehicles), {**news, **facts, "labels": origin.labels, "epoch": epoch})
        elif dossier.exit_reason:  # It never was a vehicle.
            for table in (crops, paths):
                self._execute(delete(table).where(table.c.vehicle == dossier.id))

    def append(self, new: list[Event]) -> None:
        """The write lock is held, so `seq` rises in commit order. Their vehicles must have been saved."""
        if not new:
            return
        rows = []
        for seq, event in enumerate(new, newest_seq(self._connection) + 1):
            event.seq = seq
            row = event.model_dump(include={"seq", "id", "camera", "kind", "labels"}) | _attribute_columns(
                event.vehicle
            )
            row |= {"time": event.time.timestamp(), "vehicle": event.vehicle.id if event.vehicle else None}
            rows.append(row | {"body": event.model_dump_json()})
        self._execute(insert(events), rows)
        for event in new:
            if event.kind == "vehicle.exited" and event.vehicle:
                tally(self._connection, event.vehicle.id)


@contextmanager
def open_batch(database: Database) -> Iterator[Batch]:
    with database.write() as connection:
        yield Batch(connection)
