"""Cameras, runs, vehicles and the event log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _create(table: str, *, key: tuple[str, ...], optional: tuple[str, ...] = (), **columns: Any) -> None:
    op.create_table(
        table,
        *(sa.Column(name, kind, nullable=name in optional) for name, kind in columns.items()),
        sa.PrimaryKeyConstraint(*key),
        *([sa.UniqueConstraint("id")] if "id" in columns and key != ("id",) else []),
        sqlite_autoincrement=table in ("cameras", "runs"),
    )


def upgrade() -> None:
    attributes = dict.fromkeys(("pose", "color", "type", "category"), sa.Text)
    _create(
        "cameras",
        key=("generation",),
        optional=("damage",),
        generation=_SERIAL,
        id=sa.Text,
        settings=sa.JSON,
        finished=sa.Boolean,
        damage=sa.Text,
    )
    _create(
        "runs",
        key=("epoch",),
        optional=("reading", "last_time"),
        epoch=_SERIAL,
        camera=sa.Text,
        generation=sa.BigInteger,
        origin=sa.JSON,
        reading=sa.JSON,
        next_number=sa.BigInteger,
        last_time=sa.Double,
        closed=sa.Boolean,
    )
    _create("spans", key=("epoch", "until"), epoch=sa.BigInteger, until=sa.Double, since=sa.Double)
    _create("dossiers", key=("id",), id=sa.Text, epoch=sa.BigInteger, body=sa.Text)
    _create(
        "vehicles",
        key=("seq",),
        optional=tuple(attributes),
        seq=_SERIAL,
        id=sa.Text,
        camera=sa.Text,
        first_seen=sa.Double,
        last_seen=sa.Double,
        **attributes,
        labels=sa.JSON,
        body=sa.Text,
    )
    _create("crops", key=("vehicle", "number"), vehicle=sa.Text, number=sa.Integer, time=sa.Double, jpeg=sa.LargeBinary)
    _create("paths", key=("vehicle", "revision"), vehicle=sa.Text, revision=sa.Integer, points=sa.JSON)
    _create(
        "events",
        key=("seq",),
        optional=("vehicle", *attributes),
        seq=_SERIAL,
        id=sa.Text,
        camera=sa.Text,
        time=sa.Double,
        kind=sa.Text,
        vehicle=sa.Text,
        **attributes,
        labels=sa.JSON,
        body=sa.Text,
    )
    op.create_index("runs_by_camera", "runs", ["camera", "epoch"])
    op.create_index("runs_by_closed", "runs", ["closed"])
    op.create_index("vehicles_by_camera", "vehicles", ["camera", "seq"])
    op.create_index("vehicles_by_time", "vehicles", ["last_seen"])
    op.create_index("events_by_camera", "events", ["camera", "seq"])
    op.create_index("events_by_time", "events", ["time"])
    op.create_index("events_by_vehicle", "events", ["vehicle"])
