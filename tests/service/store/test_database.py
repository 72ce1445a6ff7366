import json

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from dave.store.database import Database, StoreError
from dave.store.dialects import as_json, upsert
from dave.store.tables import dossiers, metadata


def test_the_migrations_build_exactly_the_tables(database):
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_the_file_is_private_whatever_its_name(tmp_path):
    Database(tmp_path / "a b?.db").migrate()
    assert (tmp_path / "a b?.db").stat().st_mode & 0o777 == 0o600


def test_a_newer_or_foreign_database_is_refused(database, tmp_path):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer DAVE"):
        database.migrate()
    (tmp_path / "b.db").write_text("not a database " * 99)
    with pytest.raises(StoreError, match="not a database"):
        Database(tmp_path / "b.db").migrate()


def test_text_is_looked_into_as_json_even_with_a_nul_in_it(database):
    rows = [{"id": "a\0", "epoch": 1, "body": json.dumps({"line": "x", "error": "\0 \\u0000", "new": True})}]
    body = as_json(dossiers.c.body)
    with database.write() as connection:
        connection.execute(upsert(connection, dossiers).on_conflict_do_nothing(), rows * 2)
        query = select(dossiers.c.body, body["new"].as_boolean()).where(body["line"].as_string().in_(["x", "\0"]))
        ((text, new),) = connection.execute(query)
    assert (json.loads(text)["error"][1:], new) == (" \\u0000", True)
