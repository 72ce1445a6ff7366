"""Embeddings, scenes, retention, and the facets and extents that filters go by."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

from dave.store.halfvec import Halfvec

revision = "0007"
down_revision = "0006"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_ATTRIBUTES = "pose", "color", "type", "category"
_RULE = "line", "direction", "direction_name", "zone"
_FACET = "camera", "kind", "labels", "zones", *_ATTRIBUTES, *_RULE


def _create(table: str, *, key: int = 1, optional: Sequence[str] = (), **columns: Any) -> sa.Table:
    return op.create_table(
        table,
        *(
            sa.Column(name, kind, primary_key=place < key, autoincrement=False, nullable=name in optional)
            for place, (name, kind) in enumerate(columns.items())
        ),
    )


def _partial(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def upgrade() -> None:
    big, real, text = sa.BigInteger, sa.Double, sa.Text
    _create("scenes", vehicle=text, time=real, box=sa.JSON, jpeg=sa.LargeBinary)
    values: dict[str, Any] = dict.fromkeys(_FACET, text)
    facets = _create("facets", optional=_FACET[4:], id=_SERIAL, **values)
    _create("extents", key=3, log=text, block=big, part=sa.Integer, low=big, high=big, since=real, until=real)
    repeated: dict[str, Any] = {
        "vehicle": big,
        "facet": big,
        "first_seen": real,
        "last_seen": real,
        "settled": sa.Boolean,
    }
    _create("embeddings", optional=["vector"], seq=_SERIAL, **repeated, model=text, vector=Halfvec())
    _create("erasures", seq=_SERIAL, vehicle=big)
    _create("heads", log=text, seq=big)
    _create("gaps", after=big, through=big)
    _create("losses", key=2, epoch=big, since=real, until=real)
    _create("preferences", name=text, body=text)
    for table in ("vehicles", "events"):
        op.drop_index(f"{table}_by_camera", table)
        op.drop_index(f"{table}_by_time", table)
        op.add_column(table, sa.Column("facet", big))
        op.add_column(table, sa.Column("stored", real))
    op.add_column("vehicles", sa.Column("kept", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("vehicles", sa.Column("picture_bytes", big))
    op.add_column("vehicles", sa.Column("record_bytes", big))
    if op.get_bind().dialect.name == "sqlite":  # No earlier version stored anything on PostgreSQL.
        _fill(op.get_bind(), facets)
    for table, unused in (("vehicles", ["pose", "labels"]), ("events", [*_ATTRIBUTES, "labels"])):
        for name in unused:
            op.drop_column(table, name)
    op.create_index("facets_by_kind", "facets", ["kind", "camera", *_ATTRIBUTES[1:], "pose", "zones", "labels"])
    op.create_index("facets_by_color", "facets", ["color", "kind", "type", "category"])
    op.create_index("facets_by_type", "facets", ["type", "kind", "category"])
    for name in ("camera", "labels", "category", "pose", *_RULE):
        op.create_index(f"facets_by_{name}", "facets", [name])
    op.create_index("embeddings_by_vehicle", "embeddings", ["vehicle"], unique=True)
    empty: dict[str, Any] = {"sqlite_where": sa.text("0")}
    graph: dict[str, Any] = empty | {"postgresql_using": "hnsw", "postgresql_ops": {"vector": "halfvec_ip_ops"}}
    op.create_index("embeddings_by_facet", "embeddings", ["facet"], **empty)
    op.create_index("embeddings_in_view", "embeddings", ["vehicle"], postgresql_where=sa.text("NOT settled"), **empty)
    op.create_index("embeddings_nearest", "embeddings", ["vector"], postgresql_where=sa.text("settled"), **graph)
    op.create_index("vehicles_by_facet", "vehicles", ["facet", "seq", "first_seen", "last_seen"])
    op.create_index("vehicles_by_age", "vehicles", ["kept", "stored", "record_bytes"])
    _partial("vehicles_pictured", "vehicles", ["kept", "stored", "picture_bytes"], "picture_bytes > 0")
    op.create_index("events_by_facet", "events", ["facet", "seq", "time"])
    _partial("events_by_age", "events", ["stored"], "stored IS NOT NULL")


def _listed(names: Iterable[str]) -> str:
    return "".join(f"\n{json.dumps(name)}\n" for name in sorted(names))


def _in_parts(connection: sa.Connection, table: str) -> Iterator[Sequence[Any]]:
    query, after = sa.text(f"SELECT * FROM {table} WHERE seq > :after ORDER BY seq LIMIT 5000"), 0
    while rows := connection.execute(query, {"after": after}).all():
        yield rows
        after = rows[-1].seq


def _fill(connection: sa.Connection, facets: sa.Table) -> None:
    ids: dict[tuple[str | None, ...], int] = {}
    visited: dict[str, set[str]] = defaultdict(set)

    def facet(row: Any, kind: str, zones: Iterable[str], rule: dict[str, Any]) -> dict[str, int]:
        labels = _listed(f"{name}={value}" for name, value in json.loads(row.labels).items())
        key = (
            row.camera,
            kind,
            labels,
            _listed(zones),
            *(getattr(row, name) for name in _ATTRIBUTES),
            *map(rule.get, _RULE),
        )
        if key not in ids:
            ids[key] = int.from_bytes(hashlib.blake2b(json.dumps(key).encode(), digest_size=8).digest(), signed=True)
        return {"seq": row.seq, "facet": ids[key]}

    for rows in _in_parts(connection, "events"):
        news = []
        for row in rows:
            news.append(facet(row, row.kind, (), event := json.loads(row.body)))
            if row.kind == "zone.entered":
                visited[row.vehicle].add(event["zone"])
        connection.execute(sa.text("UPDATE events SET facet = :facet WHERE seq = :seq"), news)
    for rows in _in_parts(connection, "vehicles"):
        news = [facet(row, "", visited.get(row.id, ()), {}) for row in rows]
        connection.execute(sa.text("UPDATE vehicles SET facet = :facet WHERE seq = :seq"), news)
    op.bulk_insert(facets, [{"id": number, **dict(zip(_FACET, key, strict=True))} for key, number in ids.items()])
    for name in visited.keys() & connection.scalars(sa.text("SELECT id FROM dossiers")).all():
        statement = "UPDATE dossiers SET body = json_set(body, '$.visited', json(:zones)) WHERE id = :id"
        connection.execute(sa.text(statement), {"id": name, "zones": json.dumps(sorted(visited[name]))})
    for table, first, last in (("vehicles", "first_seen", "last_seen"), ("events", "time", "time")):
        op.execute(
            f"""INSERT INTO extents SELECT '{table}', seq / 1024,
            3 * CAST({first} / 86400 AS INTEGER) + ({last} - {first} > 600) + ({last} - {first} > 21600),
            min(seq), max(seq), min({first}), max({last}) FROM {table} GROUP BY 2, 3"""
        )
    # When they were stored was not kept. For a live camera it is when they happened.
    for statement in (
        "UPDATE events SET stored = min(time, :now) WHERE vehicle IS NULL",
        """UPDATE vehicles SET stored = min(last_seen, :now),
        picture_bytes = (SELECT total(length(jpeg) + 400) FROM crops WHERE vehicle = vehicles.id),
        record_bytes = (SELECT total(length(body) + 400) FROM events WHERE vehicle = vehicles.id)
            + (SELECT total(length(points) + 150) FROM paths WHERE vehicle = vehicles.id) + length(body) + 400
        WHERE id NOT IN (SELECT id FROM dossiers)""",
        """UPDATE vehicles SET body = json_set(body, '$.best_crop', coalesce(
            (SELECT number FROM crops WHERE vehicle = vehicles.id ORDER BY length(jpeg) DESC LIMIT 1), 0))""",
    ):
        connection.execute(sa.text(statement), {"now": time.time()})
