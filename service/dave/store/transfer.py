"""Copying every table from one database to another of the same revision, whatever their kinds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, MetaData, Table, func, select, text

import dave.store
from dave.store.bulk import Bulk
from dave.store.tables import metadata

_ROWS, _ROWS_WITH_PICTURES = 2000, 32
"""At a time. A row with a model's weights has megabytes."""
_SPARE_INDEXES = """SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
    WHERE indrelid = CAST(:table AS regclass) AND NOT indisunique"""


def all_tables() -> MetaData:
    """Tables are defined beside the code that uses them, and `metadata` knows only those that have been imported."""
    for module in iter_modules(dave.store.__path__, "dave.store."):
        if module.name != "dave.store.postgres":  # Its driver is optional.
            import_module(module.name)
    return metadata


def tables_in(sqlite: Connection) -> list[Table]:
    """As they are at that database's revision, with today's types for the columns that still exist."""
    today, found = all_tables().tables, MetaData()

    def retype(_inspector: object, table: Table, column: dict[str, Any]) -> None:
        if table.name in today and column["name"] in today[table.name].c:
            column["type"] = today[table.name].c[column["name"]].type

    sa.event.listen(found, "column_reflect", retype)
    found.reflect(sqlite, only=lambda name, _: name not in ("alembic_version", "backup"))
    return list(found.tables.values())


def _verbatim(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    """JSON is not parsed: that is quicker, and keeps NULL apart from `null`."""
    return sa.cast(column, sa.Text).label(column.name) if isinstance(column.type, sa.JSON) else column


@contextmanager
def _emptied(connection: Connection, table: Table) -> Iterator[None]:
    """PostgreSQL builds an index far faster than it adds to one, above all the index of the embeddings."""
    if connection.dialect.name == "sqlite":
        connection.execute(table.delete())
        yield
        return
    indexes = connection.execute(text(_SPARE_INDEXES), {"table": table.name}).all()
    connection.exec_driver_sql(f'TRUNCATE "{table.name}"')
    for name, _ in indexes:
        connection.exec_driver_sql(f"DROP INDEX {name}")
    yield
    for _, definition in indexes:
        connection.exec_driver_sql(definition.replace("%", "%%"))
    connection.exec_driver_sql(f'ANALYZE "{table.name}"')


def copy(source: Connection, target: Connection, on_rows: Callable[[int], None]) -> None:
    """In place of all that `target` holds. One of the two is SQLite, and its tables say what there is to copy."""
    for table in tables_in(source if source.dialect.name == "sqlite" else target):
        size = _ROWS_WITH_PICTURES if any(isinstance(each.type, sa.LargeBinary) for each in table.c) else _ROWS
        insert = (bulk := Bulk(target, table, table.c.keys())).insert(target)
        query = select(*map(_verbatim, table.c)).execution_options(yield_per=size)
        with _emptied(target, table), source.execute(query) as result:
            for rows in result.partitions():
                bulk.execute(target, insert, [row._asdict() for row in rows])
                on_rows(len(rows))
        if (key := table.autoincrement_column) is not None:
            set_last_id(target, key, last_id(source, key))


def last_id(connection: Connection, key: sa.Column[Any]) -> int:
    """The highest that was ever handed out. Its row may be gone."""
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    else:
        query = "SELECT pg_sequence_last_value(CAST(pg_get_serial_sequence(:table, :key) AS regclass))"
    given = connection.scalar(text(query), {"table": key.table.name, "key": key.name})
    return max(given or 0, connection.scalar(select(func.max(key))) or 0)


def set_last_id(connection: Connection, key: sa.Column[Any], last: int) -> None:
    values = {"table": key.table.name, "key": key.name, "last": last}
    if connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
    elif last:
        connection.execute(text("SELECT setval(pg_get_serial_sequence(:table, :key), :last)"), values)
