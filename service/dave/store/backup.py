"""A backup is one SQLite file, whichever database it was taken from, so the migrations keep old ones readable.

Its tables are the site's, at the revision that the site had. The one row of `backup` holds the `Facts`. In SQLite's
header, `application_id` marks the file, and `user_version` is the CRC-32 of all that follows the header.
"""

import os
import sqlite3
import struct
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, NullPool, create_engine, exc, func, select, text

from dave.schema.settings import Role
from dave.store.database import REVISIONS, Database, revision_of, upgrade
from dave.store.transfer import copy, tables_in
from dave_models.errors import DaveError

_SQLITE, _MARK = b"SQLite format 3\0", b"DAVE"
_HEADER_BYTES, _CHECKSUM_AT, _MARK_AT = 100, 60, 68


class Facts(BaseModel):
    format: Literal[1] = 1
    taken: float
    live: bool
    """The site was in use, so it may have recorded more since."""
    tokens: dict[Role, str]
    """Those that are kept in the data folder."""
    rows: dict[str, int]


@contextmanager
def opened(path: Path, mode: Literal["ro", "rw"]) -> Iterator[Connection]:
    """Without a journal: a file that is written to is thrown away unless all goes well."""
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    engine = create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(uri, uri=True), poolclass=NullPool, hide_parameters=True
    )
    try:
        with engine.begin() as connection:
            if mode == "rw":
                for pragma in ("journal_mode = OFF", "synchronous = OFF", "secure_delete = ON"):
                    connection.exec_driver_sql(f"PRAGMA {pragma}")
            yield connection
    except exc.OperationalError as error:
        if not isinstance(error.orig, sqlite3.Error):  # The other end of a copy.
            raise
        raise DaveError(f"{path}: {error.orig}") from None


def _checksum(file: BinaryIO) -> bytes:
    file.seek(_HEADER_BYTES)
    crc = 0
    while block := file.read(2**20):
        crc = zlib.crc32(block, crc)
    return struct.pack(">I", crc)


def back_up(
    database: Database, path: Path, tokens: dict[Role, str], on_rows: Callable[[int], None] = lambda _: None
) -> Facts:
    """The database as it is at one moment, into a new file. It holds up no writer, and migrates nothing."""
    live, taken = database.in_use(), time.time()
    path.touch(0o600, exist_ok=False)
    if database.file:
        _vacuum_into(database.file, path)
    else:
        with database.read() as source, opened(path, "rw") as target:
            source.exec_driver_sql("SET LOCAL statement_timeout = 0")
            upgrade(target, revision_of(source) or REVISIONS[-1])
            copy(source, target, on_rows)
    with opened(path, "rw") as target:
        rows = {table.name: target.scalar(select(func.count()).select_from(table)) for table in tables_in(target)}
        facts = Facts.model_validate({"taken": taken, "live": live, "tokens": tokens, "rows": rows})
        target.exec_driver_sql("CREATE TABLE backup (facts TEXT NOT NULL)")
        target.execute(text("INSERT INTO backup VALUES (:facts)"), {"facts": facts.model_dump_json()})
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), _checksum(file), _CHECKSUM_AT)
        os.pwrite(file.fileno(), _MARK, _MARK_AT)
        os.fsync(file.fileno())
    return facts


def _vacuum_into(source: Path, target: Path) -> None:
    try:
        with closing(sqlite3.connect(source)) as connection:
            connection.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise DaveError(f"cannot copy {source} to {target.parent}: {error}") from None


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def is_backup(path: Path) -> bool:
    return (header := _header(path)).startswith(_SQLITE) and header[_MARK_AT:].startswith(_MARK)


def verify(path: Path) -> Facts:
    """Reads every byte. Raises unless this DAVE can restore it."""
    if not is_backup(path):
        if _header(path).startswith(_SQLITE):
            raise DaveError(f"{path} is a database, not a backup; `dave backup --data-dir FOLDER` makes one")
        raise DaveError(f"{path} is not a backup of DAVE; if it is compressed or encrypted, unpack it first")
    with path.open("rb") as file:
        if _checksum(file) != _header(path)[_CHECKSUM_AT : _CHECKSUM_AT + 4]:
            raise DaveError(f"{path} is damaged or cut short: its checksum is wrong")
    newer = DaveError(f"{path} was made by a newer DAVE")
    with opened(path, "ro") as connection:
        if revision_of(connection) not in REVISIONS:
            raise newer
        try:
            return Facts.model_validate_json(connection.scalar(text("SELECT facts FROM backup")))
        except ValidationError:
            raise newer from None
