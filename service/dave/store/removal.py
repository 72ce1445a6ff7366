"""Removing vehicles, or only their pictures. Tallies name no vehicle and stay, so counts do not change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Row,
    bindparam,
    delete,
    exists,
    false,
    func,
    select,
    true,
    update,
)

from dave.schema.event import Vehicle
from dave.schema.retention import GB, Limits, Retention, Usage
from dave.schema.search import NoVehicleError, VehicleStateError
from dave.store.database import Database
from dave.store.embeddings import erase_embeddings
from dave.store.paging import BLOCK, EVENTS, VEHICLES, Log
from dave.store.rows import hold_head, put
from dave.store.tables import PICTURED, crops, events, extents, gaps, losses, paths, scenes, vehicles

MOST_AT_ONCE, _MOST_BYTES_AT_ONCE = 50, 4 * 2**20
"""In one transaction, which holds up the recorder, and needs room for its journal on a disk that may be full."""

Doomed = Sequence[Row[*tuple[Any, ...]]]
_VEHICLE = select(
    *vehicles.c[
        "seq", "id", "epoch", "first_seen", "last_seen", "body", "kept", "stored", "picture_bytes", "record_bytes"
    ]
)
_REMOVABLE = vehicles.c.kept == false(), vehicles.c.stored.is_not(None)


def _delete(connection: Connection, log: Log, which: ColumnElement[bool]) -> Sequence[int]:
    """Returns the rows' `seq`."""
    hold_head(connection, log.table)
    seq, first = log.table.c.seq, extents.c.block * BLOCK
    gone = connection.scalars(delete(log.table).where(which).returning(seq)).all()
    touched = extents.c.log == log.table.name, extents.c.block.in_({each // BLOCK for each in gone})
    connection.execute(delete(extents).where(*touched, ~exists().where(seq >= first, seq < first + BLOCK)))
    return gone


def _note_gap(connection: Connection, gone: Sequence[int]) -> None:
    if gone:
        put(connection, gaps, [{"after": 0, "through": max(gone)}], greatest="through")


def _delete_pictures(connection: Connection, doomed: Doomed) -> None:
    erase_embeddings(connection, [row.seq for row in doomed])
    for table in (crops, scenes):
        connection.execute(delete(table).where(table.c.vehicle.in_([row.id for row in doomed])))


def _delete_vehicles(connection: Connection, doomed: Doomed) -> Sequence[int]:
    """Returns the `seq` of their events."""
    ids = [row.id for row in doomed]
    _delete_pictures(connection, doomed)
    connection.execute(delete(paths).where(paths.c.vehicle.in_(ids)))
    _delete(connection, VEHICLES, vehicles.c.id.in_(ids))
    return _delete(connection, EVENTS, events.c.vehicle.in_(ids))


def _expire_pictures(connection: Connection, doomed: Doomed) -> None:
    _delete_pictures(connection, doomed)
    bare = [Vehicle.model_validate_json(row.body).model_copy(update={"crops": 0, "best_crop": 0}) for row in doomed]
    statement = update(vehicles).where(vehicles.c.id == bindparam("vehicle")).values(picture_bytes=0)
    connection.execute(statement, [{"vehicle": each.id, "body": each.model_dump_json()} for each in bare])


def _expire_records(connection: Connection, doomed: Doomed) -> None:
    _note_gap(connection, _delete_vehicles(connection, doomed))
    lost = [{"epoch": row.epoch, "since": 0, "until": row.last_seen} for row in doomed]
    put(connection, losses, lost, greatest="until")


def keep_vehicle(database: Database, vehicle_id: str, *, kept: bool) -> None:
    with database.write() as connection:
        if not connection.execute(update(vehicles).where(vehicles.c.id == vehicle_id).values(kept=kept)).rowcount:
            raise NoVehicleError(vehicle_id)


def delete_vehicle(database: Database, vehicle_id: str) -> None:
    """With its pictures, embedding, path and events."""
    with database.write() as connection:
        if not (row := connection.execute(_VEHICLE.where(vehicles.c.id == vehicle_id)).first()):
            raise NoVehicleError(vehicle_id)
        if row.kept:
            raise VehicleStateError(f"{vehicle_id} is marked as kept; take the mark off first")
        if row.stored is None:
            raise VehicleStateError(f"{vehicle_id} is still in view; wait for it to leave, or disable its camera")
        _delete_vehicles(connection, [row])
        put(
            connection,
            losses,
            [{"epoch": row.epoch, "since": row.first_seen, "until": row.last_seen}],
            greatest="until",
        )
    database.scrub()


@dataclass(frozen=True, eq=False)
class _Holding:
    """Pictures or records."""

    size: Column[int]
    held: tuple[ColumnElement[bool], ...]
    expire: Callable[[Connection, Doomed], None]

    def total(self, connection: Connection) -> int:
        return int(connection.scalar(select(func.sum(self.size)).where(*self.held)) or 0)

    def trim(self, database: Database, limits: Limits, now: float) -> Iterator[int]:
        before, excess = now - limits.max_days * 86400 if limits.max_days else 0, 0.0
        if limits.max_gb:
            with database.read() as connection:
                excess = self.total(connection) - limits.max_gb * GB
        while True:
            with database.read() as connection:  # Mostly there is nothing to do, and that needs no lock.
                if not self._due(connection, before, excess):
                    return
            with database.write() as connection:
                if doomed := self._due(connection, before, excess):
                    self.expire(connection, doomed)
            excess -= sum(getattr(row, self.size.name) for row in doomed)
            yield len(doomed)

    def _due(self, connection: Connection, before: float, excess: float) -> Doomed:
        due, bulk = [], 0
        for row in connection.execute(_VEHICLE.where(*self.held).order_by(vehicles.c.stored).limit(MOST_AT_ONCE)).all():
            if bulk > _MOST_BYTES_AT_ONCE or (row.stored >= before and excess <= 0):
                break
            due.append(row)
            bulk, excess = bulk + row.picture_bytes + row.record_bytes, excess - getattr(row, self.size.name)
        return due


_PICTURES = _Holding(vehicles.c.picture_bytes, (*_REMOVABLE, PICTURED), _expire_pictures)
_RECORDS = _Holding(vehicles.c.record_bytes, _REMOVABLE, _expire_records)


def _trim_camera_events(database: Database, before: float) -> Iterator[int]:
    due = select(events.c.seq).where(events.c.stored < before).limit(MOST_AT_ONCE)
    while True:
        with database.read() as connection:
            seqs = connection.scalars(due).all()
        if not seqs:
            return
        with database.write() as connection:
            _note_gap(connection, _delete(connection, EVENTS, events.c.seq.in_(seqs)))
        yield len(seqs)


def sweep(database: Database, retention: Retention, now: float) -> Iterator[int]:
    """Remove what is over the limits, oldest first. Yields how much after each transaction, for the caller to pause."""
    for holding, limits in ((_RECORDS, retention.records), (_PICTURES, retention.pictures)):
        if limits != Limits():
            yield from holding.trim(database, limits, now)
    if retention.records.max_days:
        yield from _trim_camera_events(database, now - retention.records.max_days * 86400)


def usage(database: Database) -> Usage:
    with database.read() as connection:
        count, size = connection.execute(select(func.count(), func.sum(_RECORDS.size)).where(*_REMOVABLE)).one()
        kept = connection.execute(select(func.count()).where(vehicles.c.kept == true())).scalar_one()
        return Usage(
            pictures_gb=_PICTURES.total(connection) / GB, records_gb=int(size or 0) / GB, vehicles=count, kept=kept
        )
