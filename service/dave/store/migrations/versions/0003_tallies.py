"""Tallies for reports, filled from the event log."""

import json
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_HOUR_MS = 3_600_000
_EXITED = "vehicles.id NOT IN (SELECT id FROM dossiers)"
_VEHICLE = "vehicles.camera, vehicles.epoch, looks.id FROM vehicles JOIN looks USING (category, type, color)"


def upgrade() -> None:
    op.add_column("spans", sa.Column("roster", sa.Text))
    op.add_column("vehicles", sa.Column("epoch", sa.BigInteger))
    op.create_table(
        "looks",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("category", "type", "color")),
    )
    op.create_index("looks_by_values", "looks", ["category", "type", "color"], unique=True)
    tallies = op.create_table(
        "tallies",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("measure", "camera", "name", "way")),
        sa.Column("hour", sa.BigInteger, primary_key=True),
        sa.Column("epoch", sa.BigInteger, primary_key=True),
        sa.Column("until", sa.Double, nullable=False),
        sa.Column("records", sa.LargeBinary, nullable=False),
    )
    op.create_index("vehicles_in_view", "vehicles", ["camera", "last_seen", "first_seen"])
    if op.get_bind().dialect.name == "sqlite":  # No version before this one kept records anywhere else.
        _fill(tallies)


def _fill(tallies: sa.Table) -> None:
    # An id is CAMERA-EPOCH-FRAME-N, and the cast reads as far as the digits go.
    op.execute("UPDATE vehicles SET epoch = CAST(substr(id, length(camera) + 2) AS INTEGER)")
    op.execute("INSERT INTO looks (category, type, color) SELECT DISTINCT category, type, color FROM vehicles")
    connection = op.get_bind()
    blocks: dict[tuple[str, str, str, str, int, int], bytearray] = defaultdict(bytearray)
    for measure, name, way, time, camera, epoch, look in _marks(connection):
        hour, ms = divmod(round(time * 1000), _HOUR_MS)
        blocks[measure, camera, name, way, hour, epoch] += struct.pack("<IHi", ms, look, -1)
    rows = [(*key, (key[4] + 1) * 3600, bytes(records)) for key, records in blocks.items()]
    op.bulk_insert(tallies, [dict(zip(tallies.c.keys(), row, strict=True)) for row in rows])
    _name_lines(connection)


def _marks(connection: sa.Connection) -> Iterator[Sequence[Any]]:
    """Of the vehicles that have exited. The recorder adds the others when they do."""
    for query in (
        f"""SELECT 'crossings', json_extract(events.body, '$.line'), json_extract(events.body, '$.direction'),
            events.time, {_VEHICLE} JOIN events ON events.vehicle = vehicles.id
            WHERE events.kind = 'line.crossed' AND {_EXITED}""",
        f"SELECT 'movements', 'unassigned', 'unassigned', first_seen, {_VEHICLE} WHERE {_EXITED}",
        f"""SELECT 'vehicles', '', '', first_seen, {_VEHICLE}
            WHERE {_EXITED} AND NOT json_extract(body, '$.already_present')""",
    ):
        yield from connection.execute(sa.text(query))


def _name_lines(connection: sa.Connection) -> None:
    """When lines were drawn was not kept. A run is taken to have had those crossed in it, and those there are now."""
    lines: dict[int, set[str]] = defaultdict(set)
    ends: dict[int, dict[str, Any]] = defaultdict(dict)
    crossed = "SELECT DISTINCT epoch, name FROM tallies WHERE measure = 'crossings'"
    drawn = "SELECT epoch, value FROM runs JOIN cameras USING (generation), json_each(settings, '$.lines')"
    for epoch, name in connection.execute(sa.text(crossed)):
        lines[epoch].add(name)
    for epoch, text in connection.execute(sa.text(drawn)):
        line = json.loads(text)
        ends[epoch][line["name"]] = line["points"]
    for epoch in connection.scalars(sa.text("SELECT DISTINCT epoch FROM spans")).all():
        names = sorted(lines[epoch].union(ends[epoch]))
        roster = json.dumps({"lines": dict.fromkeys(names, ("forward", "backward")), "ends": ends[epoch]})
        connection.execute(
            sa.text("UPDATE spans SET roster = :roster WHERE epoch = :epoch"), {"roster": roster, "epoch": epoch}
        )
