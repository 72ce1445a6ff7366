import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dave.store.database import Database, StoreError
from dave.store.tables import metadata


def test_the_migrations_build_exactly_the_tables(tmp_path):
    database = Database(tmp_path / "a b?.db")
    database.migrate()
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert (tmp_path / "a b?.db").stat().st_mode & 0o777 == 0o600


def test_a_newer_or_foreign_database_is_refused(tmp_path):
    database = Database(tmp_path / "a.db")
    database.migrate()
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer DAVE"):
        database.migrate()
    (tmp_path / "b.db").write_text("not a database " * 99)
    with pytest.raises(StoreError, match="not a database"):
        Database(tmp_path / "b.db").migrate()
