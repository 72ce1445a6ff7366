"""Putting a backup in the place of a database, of either kind: all of it, or none."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect, select, table, text

from dave.store.backup import Facts, opened
from dave.store.database import REVISIONS, Database, revision_of, upgrade
from dave.store.errors import StoreError
from dave.store.history import skip_events
from dave.store.transfer import all_tables, copy, last_id, set_last_id
from dave_models.errors import DaveError

_IDS_A_SECOND, _EVENTS_A_SECOND = 100, 10_000
"""More runs, jobs or changes of camera than a site can begin, and more events than its recorder can store."""
_CLOCK_SLACK_SECONDS = 60
_HOUSEKEEPING = {"disk_samples"}
"""Tables that hold nothing of a user's."""


def restore(
    path: Path,
    facts: Facts,
    database: Database,
    scratch: Path,
    *,
    replace: bool = False,
    move: bool = False,
    on_rows: Callable[[int], None] = lambda _: None,
) -> None:
    """`facts` are what `verify` made of `path`. `scratch` is a folder on the disk of `database`, if that is SQLite.

    To `move` is to say that the site has not run since the backup, so that it can go on from the very same numbers.
    """
    if move and facts.live:
        raise DaveError(f"{path} was taken while the site ran; to move a site, stop it and back it up again")
    if database.in_use():
        raise DaveError(f"{database.name} is in use; stop DAVE, all of its workers too, and try again")
    if not replace and (filled := _filled_tables(database)):
        remedy = "restore to a new data folder or an empty database, or delete them with --replace"
        raise DaveError(f"{database.name} has records already ({', '.join(filled)}); {remedy}")
    lost_seconds = 0 if move else max(0, time.time() - facts.taken) + _CLOCK_SLACK_SECONDS
    if database.file:
        with _migrated_copy(path, scratch) as staged:
            with opened(staged, "rw") as connection:
                _settle(connection, lost_seconds)
            database.disconnect()
            _install(staged, database.file)
        return
    database.migrate()
    with _current(path, scratch) as current, opened(current, "ro") as source, database.overhaul() as target:
        copy(source, target, on_rows)
        _settle(target, lost_seconds)


def _filled_tables(database: Database) -> list[str]:
    try:
        if not database.revision():
            return []
    except StoreError as error:
        raise StoreError(f"{error}; --replace puts the backup in its place" if database.file else str(error)) from None
    with database.read() as connection:
        names = (set(inspect(connection).get_table_names()) & set(all_tables().tables)) - _HOUSEKEEPING
        return sorted(name for name in names if connection.scalar(select(1).select_from(table(name)).limit(1)))


@contextmanager
def _migrated_copy(path: Path, scratch: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".restoring-", dir=scratch) as folder:
        (staged := Path(folder) / "dave.db").touch(0o600)
        shutil.copyfile(path, staged)
        with opened(staged, "rw") as connection:
            for statement in ("DROP TABLE backup", "PRAGMA application_id = 0", "PRAGMA user_version = 0"):
                connection.execute(text(statement))
            upgrade(connection, REVISIONS[-1])
        yield staged


@contextmanager
def _current(path: Path, scratch: Path) -> Iterator[Path]:
    with opened(path, "ro") as connection:
        revision = revision_of(connection)
    if revision == REVISIONS[-1]:
        yield path
    else:
        with _migrated_copy(path, scratch) as staged:
            yield staged


def _settle(connection: Connection, lost_seconds: float) -> None:
    """Pass over every number that the site may have handed out since the backup: subscribers remember them.

    The jump grows with the backup's age, so restoring it a second time also clears what the first restore went on to.
    """
    for each in all_tables().tables.values():
        if each.name in _HOUSEKEEPING:
            connection.execute(each.delete())
        if each.dialect_options["sqlite"]["autoincrement"] and (key := each.autoincrement_column) is not None:
            set_last_id(connection, key, last_id(connection, key) + round(lost_seconds * _IDS_A_SECOND))
    if lost_seconds:
        skip_events(connection, round(lost_seconds * _EVENTS_A_SECOND))


def _install(staged: Path, file: Path) -> None:
    with staged.open("rb") as written:
        os.fsync(written.fileno())
    for suffix in ("-wal", "-shm"):  # The old journal would be applied to the new file.
        file.with_name(file.name + suffix).unlink(missing_ok=True)
    staged.replace(file)
