"""Writing many rows with one statement, and numbering them."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, Select, Table, case, func, select

from dave.store.dialects import upsert
from dave.store.tables import heads

Rows = Sequence[Mapping[str, Any]]
_PUTS: dict[tuple[object, ...], Insert] = {}


def put(connection: Connection, table: Table, rows: Rows, *, least: str = "", greatest: str = "") -> None:
    """Insert the rows, or update those with the same key. The columns `least` and `greatest` only fall and rise."""
    if not rows:
        return
    # Building the statement takes longer than running it.
    if (key := (connection.dialect.name, table, least, greatest, *rows[0])) not in _PUTS:
        statement = upsert(connection, table)
        news: dict[str, Any] = {name: statement.excluded[name] for name in rows[0] if not table.c[name].primary_key}
        for name in filter(None, (least, greatest)):
            old, new = table.c[name], news[name]
            news[name] = case((new < old if name == least else new > old, new), else_=old)
        _PUTS[key] = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=news)
    connection.execute(_PUTS[key], rows)


@cache
def _heads_of(table: Table) -> Select[Any, Any]:
    noted = select(heads.c.seq).where(heads.c.log == table.name)
    return select(select(func.max(table.c.seq)).scalar_subquery(), noted.scalar_subquery())


def head(connection: Connection, table: Table) -> int:
    """The highest `seq` that the table has ever had, or 0."""
    return max(seq or 0 for seq in connection.execute(_heads_of(table)).one())


def hold_head(connection: Connection, table: Table, *, skip: int = 0) -> None:
    """Do this before removing rows, so that their numbers are never given again."""
    put(connection, heads, [{"log": table.name, "seq": head(connection, table) + skip}])
