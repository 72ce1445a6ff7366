"""Reading vehicles and the event log. Rows keep their JSON, so serving them parses nothing."""

import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import JSON, Column, ColumnElement, Connection, Table, func, or_, select, type_coerce

from dave.schema.dossier import Dossier
from dave.schema.event import VehicleDetail
from dave.schema.filters import EventFilter, EventQuery, VehicleFilter, VehicleQuery
from dave.store.database import Database
from dave.store.tables import crops, dossiers, events, paths, runs, vehicles
from dave_models.labels import ATTRIBUTES


@dataclass(frozen=True)
class JsonPage:
    items: list[str]
    next: int | None


def _conditions(
    table: Table, wanted: VehicleFilter, first: Column[Any], last: Column[Any]
) -> list[ColumnElement[bool]]:
    names = ["camera", *ATTRIBUTES, *(("kind", "vehicle") if isinstance(wanted, EventFilter) else ())]
    conditions: list[ColumnElement[bool]] = [
        table.c[name].in_(values) for name in names if (values := getattr(wanted, name))
    ]
    if isinstance(wanted, EventFilter):
        body = type_coerce(table.c.body, JSON)
        for names in (["line"], ["zone"], ["direction", "direction_name"]):
            if values := getattr(wanted, names[0]):
                conditions.append(or_(*(body[name].as_string().in_(values) for name in names)))
    for name, _, value in (pair.partition("=") for pair in wanted.label):
        conditions.append(table.c.labels[name].as_string() == value)
    if wanted.since:
        conditions.append(recent := last >= wanted.since.timestamp())
        if not wanted.after:
            # Or SQLite walks the whole table in `seq` order to reach the last hour. The + 0 makes it use the index.
            conditions.append(
                table.c.seq >= select(func.min(table.c.seq + 0)).where(recent).correlate(None).scalar_subquery()
            )
    if wanted.until:
        conditions.append(first < wanted.until.timestamp())
    return conditions


def _page(
    connection: Connection, table: Table, query: VehicleQuery | EventQuery, first: Column[Any], last: Column[Any]
) -> JsonPage:
    seq, oldest = table.c.seq, query.order == "oldest"
    statement = select(seq, table.c.body).where(*_conditions(table, query, first, last))
    if query.after is not None:
        statement = statement.where(seq > query.after if oldest else seq < query.after)
    rows = connection.execute(statement.order_by(seq if oldest else seq.desc()).limit(query.limit + 1)).all()
    return JsonPage([row.body for row in rows[: query.limit]], rows[-2].seq if len(rows) > query.limit else None)


def newest_seq(connection: Connection) -> int:
    return connection.scalar(select(func.max(events.c.seq))) or 0


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def head(self) -> int:
        """The `seq` of the newest event, or 0."""
        with self._database.read() as connection:
            return newest_seq(connection)

    def events(self, query: EventQuery) -> JsonPage:
        with self._database.read() as connection:
            return _page(connection, events, query, events.c.time, events.c.time)

    def follow(self, wanted: EventFilter, after: int) -> tuple[JsonPage, int]:
        """The next events, and the `seq` up to which the log has now been searched."""
        query = EventQuery.model_construct(**dict(wanted))
        query.after = after
        with self._database.read() as connection:
            page = _page(connection, events, query, events.c.time, events.c.time)
            return page, page.next or newest_seq(connection)

    def vehicles(self, query: VehicleQuery) -> JsonPage:
        with self._database.read() as connection:
            return _page(connection, vehicles, query, vehicles.c.first_seen, vehicles.c.last_seen)

    def vehicle(self, vehicle_id: str) -> VehicleDetail | None:
        stretches = select(paths.c.points).where(paths.c.vehicle == vehicle_id).order_by(paths.c.revision)
        with self._database.read() as connection:
            body = connection.scalar(select(vehicles.c.body).where(vehicles.c.id == vehicle_id))
            path = [point for stretch in connection.scalars(stretches) for point in stretch]
        return VehicleDetail(**json.loads(body), path=path) if body else None

    def in_view(self, camera_id: str) -> list[Dossier]:
        query = select(dossiers.c.body).join(runs, runs.c.epoch == dossiers.c.epoch).where(runs.c.camera == camera_id)
        with self._database.read() as connection:
            return [Dossier.model_validate_json(body) for body in connection.scalars(query)]

    def crop(self, vehicle_id: str, number: int) -> bytes | None:
        verified = crops.join(vehicles, vehicles.c.id == crops.c.vehicle)
        query = (
            select(crops.c.jpeg).select_from(verified).where(crops.c.vehicle == vehicle_id, crops.c.number == number)
        )
        with self._database.read() as connection:
            jpeg: bytes | None = connection.scalar(query)
        return jpeg
