"""The little SQL that the two databases spell differently."""

import re
from typing import Any

from sqlalchemy import JSON, Connection, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_ESCAPED_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")


def without_nul(value: str) -> str:
    """PostgreSQL's text cannot hold a NUL, and one escaped in a row's JSON fails every query that looks into it."""
    if "\\u0000" in value and value[0] in "{[":
        value = _ESCAPED_NUL.sub(r"\1\\ufffd", value)
    return value.replace("\0", "\ufffd")


class as_json(FunctionElement[Any]):  # noqa: N801
    """A text column that holds JSON, to look into: `as_json(events.c.body)["line"].as_string()`."""

    type = JSON()
    inherit_cache = True


@compiles(as_json)
def _as_it_is(element: as_json, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


@compiles(as_json, "postgresql")
def _cast(element: as_json, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST({compiler.process(element.clauses, **options)} AS JSON)"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has `on_conflict_do_update`, `on_conflict_do_nothing` and `excluded`."""
    return postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)
