"""Opening the database and bringing it up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from dave_models.errors import DaveError

_BUSY_SECONDS = 30


class StoreError(DaveError):
    pass


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # Transactions are begun explicitly below.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # A commit is acknowledged to the queue, so it must last.


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        url = URL.create("sqlite", database=str(path))
        self._engine = create_engine(
            url, connect_args={"timeout": _BUSY_SECONDS}, hide_parameters=True, max_overflow=-1
        )
        event.listen(self._engine, "connect", _configure)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise StoreError(f"{self.path}: {error.orig}") from None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view, which holds up no writer."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Takes the lock at once: SQLite does not wait for it in a transaction that began by reading."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def is_current(self) -> bool:
        """Whether `migrate` has nothing to do. Much quicker than loading Alembic, and it writes nothing."""
        head = max(path.name[:4] for path in (Path(__file__).parent / "migrations" / "versions").glob("[0-9]*.py"))
        with self.read() as connection:
            stamped = inspect(connection).has_table("alembic_version")
            return stamped and connection.scalar(text("SELECT version_num FROM alembic_version")) == head

    def migrate(self) -> None:
        from alembic import command, config, util

        self.path.touch(0o600)  # It holds cameras' passwords.
        with self.write() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "dave.store:migrations")
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise StoreError(f"{self.path} was written by a newer DAVE ({error})") from None

    def disconnect(self) -> None:
        """Do this before forking, which SQLite's connections do not survive. The next use connects again."""
        self._engine.dispose()
