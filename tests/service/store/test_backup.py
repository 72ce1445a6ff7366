import sqlite3
import threading
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from tests.rig.service import dave

from dave.schema.camera import Camera
from dave.schema.retention import Retention
from dave.store.adaptations import shots
from dave.store.backup import back_up, verify
from dave.store.cameras import Cameras
from dave.store.database import Database, StoreError
from dave.store.history import History
from dave.store.preferences import load_preference, save_preference
from dave.store.restore import restore
from dave.store.runs import Runs
from dave.store.tables import cameras, runs
from dave.store.transfer import all_tables, copy
from dave_models.errors import DaveError

RELEASED = Path(__file__).parent / "released"


def backed_up(database, folder, name="site.dave"):
    back_up(database, folder / name, {})
    return folder / name


def put_back(path, database, **options):
    restore(path, verify(path), database, path.parent, **options)
    return database


def add_camera(database, name="gate"):
    return Cameras(database).save(name, lambda _: Camera(id=name, url="rtsp://192.0.2.1/a", password="p@ss"))


def awkward(column, number):
    """A value that a careless copy would change."""
    if column.nullable and number == 2:
        return sa.null()
    if isinstance(column.type, sa.JSON):
        return [None, {"z": "ü\\'\"%", "a": [0.1, 2**60]}, []][number]
    if isinstance(column.type, sa.Integer):
        return number + (2**40 if isinstance(column.type, sa.BigInteger) else 7)
    values = {float: 1777593600.123456 + number, bool: bool(number), str: f'"ü\\n\t\n%s:x🚗{number}'}
    return values.get(column.type.python_type, bytes([0, 0x3C, 0x5C, number]) * 64)


def contents(database):
    with database.read() as connection:
        tables = (table for table in all_tables().sorted_tables if table.name != "disk_samples")
        return {
            table.name: sorted(
                repr([*row, *(connection.scalar(sa.select(sa.func.count(each))) for each in table.c)])
                for row in connection.execute(table.select())
            )
            for table in tables
        }


def test_every_table_moves_to_postgres_and_back_unchanged(postgres, tmp_path):
    (first := Database(tmp_path / "first.db")).migrate()
    with first.write() as connection:
        for table in all_tables().sorted_tables:
            connection.execute(table.delete())
            for number in range(3):
                connection.execute(table.insert().values({each.name: awkward(each, number) for each in table.c}))
        connection.execute(runs.delete().where(runs.c.epoch == 2**40 + 2))
    before = contents(first)
    second = put_back(backed_up(first, tmp_path, "1.dave"), Database(postgres.new_database()), move=True)
    third = put_back(backed_up(second, tmp_path, "2.dave"), Database(tmp_path / "third.db"), move=True)
    assert before == contents(second) == contents(third)
    for database in (second, third):
        assert Runs(database).begin(add_camera(database)).epoch == 2**40 + 3
    indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
    fresh = postgres.new_database(migrated=True).rpartition("/")[2]
    assert postgres.sql(indexes, second.name.rpartition("/")[2]) == postgres.sql(indexes, fresh)


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(database, tmp_path):
    stop, written = threading.Event(), []

    def write_pairs():
        while not stop.is_set():
            with database.write() as connection:
                connection.execute(cameras.insert(), {"id": len(written), "settings": {}, "finished": False})
                row = {"camera": "", "generation": 0, "origin": {}, "next_number": 0, "closed": True}
                connection.execute(runs.insert(), row)
            written.append(True)

    def wait_for_more(_rows):
        seen = len(written)
        while len(written) < seen + 2:
            assert writer.is_alive()
            stop.wait(0.01)

    (writer := threading.Thread(target=write_pairs)).start()
    try:
        wait_for_more(0)
        rows = back_up(database, tmp_path / "a.dave", {}, wait_for_more).rows
        wait_for_more(0)
    finally:
        stop.set()
        writer.join()
    assert 0 < rows["cameras"] == rows["runs"] < len(written)


def test_memory_does_not_grow_with_the_site(postgres, tmp_path):
    server, file = Database(postgres.new_database(migrated=True)), Database(tmp_path / "dave.db")
    file.migrate()
    with file.write() as connection:
        row = {"camera": "", "source": "", "facts": {}, "thumbnail": b"", "jpegs": b"x" * 20_000}
        connection.execute(shots.insert(), [row | {"time": number} for number in range(32 * 12)])
    for source, target in ((file, server), (server, file)):
        held = []

        with source.read() as old, target.overhaul() as new:

            def measure(_rows, held=held, old=old):
                tracemalloc.start()
                held.append(tracemalloc.get_traced_memory()[0])
                if old.dialect.name == "postgresql":  # Or libpq holds the whole table, unseen by tracemalloc.
                    assert old.exec_driver_sql("SELECT count(*) FROM pg_cursors WHERE name <> ''").scalar()

            copy(old, new, measure)
            tracemalloc.stop()
        assert len(held) == 12
        assert held[-1] - held[2] < 32 * 20_000


def test_records_are_replaced_only_on_request_and_never_under_a_running_service(database, tmp_path):
    (other := Database(tmp_path / "other.db")).migrate()
    add_camera(other, "new"), add_camera(database, "old")
    path = backed_up(other, tmp_path)
    with pytest.raises(DaveError, match=r"has records already \(cameras"):
        put_back(path, database)
    service = Database(*database.__reduce__()[1])
    assert Cameras(service).get("old")
    with pytest.raises(DaveError, match="is in use"):
        put_back(path, database, replace=True)
    live = backed_up(database, tmp_path, "live.dave")
    with pytest.raises(DaveError, match="taken while the site ran"):
        put_back(live, other, replace=True, move=True)
    service.disconnect()
    (stored,) = Cameras(put_back(path, database, replace=True)).all()
    assert (stored.camera.id, stored.camera.password.get_secret_value()) == ("new", "p@ss")


def test_a_restore_that_fails_changes_nothing(postgres, tmp_path):
    source, target = (Database(postgres.new_database(migrated=True)) for _ in range(2))
    add_camera(source, "new"), add_camera(target, "old")

    def cut_off(_rows):
        postgres.sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")

    with pytest.raises(StoreError):
        put_back(backed_up(source, tmp_path), target, replace=True, on_rows=cut_off)
    assert [stored.camera.id for stored in Cameras(target).all()] == ["old"]


def test_an_epoch_that_was_used_after_the_backup_is_not_used_again(database, tmp_path):
    camera, path = add_camera(database), backed_up(database, tmp_path)
    used = [Runs(database).begin(camera).epoch for _ in range(3)]
    for _ in range(2):
        used.append(Runs(put_back(path, database, replace=True)).begin(camera).epoch)
    assert used == sorted(set(used))


def test_a_backup_of_an_old_database_leaves_it_alone_and_is_migrated_when_restored(database, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((RELEASED / "0001-crossings.sql").read_text())
    put_back(backed_up(old := Database(tmp_path / "old.db"), tmp_path), database, move=True)
    assert old.revision() == "0001"
    old.migrate()
    assert contents(database) == contents(old)
    assert History(database).head() > 0


def test_what_is_not_a_whole_backup_is_refused(tmp_path):
    (database := Database(tmp_path / "dave.db")).migrate()
    whole = backed_up(database, tmp_path).read_bytes()
    for content, message in [
        (whole[:-4096], "damaged or cut short"),
        (whole[:-9] + b"\1" + whole[-8:], "damaged or cut short"),
        (b"", "not a backup of DAVE"),
        (database.file.read_bytes(), "is a database, not a backup"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(DaveError, match=message):
            verify(tmp_path / "bad")


def test_a_released_backup_is_restored(database, tmp_path):
    facts = verify(RELEASED / "backup-1.dave")
    restore(RELEASED / "backup-1.dave", facts, database, tmp_path)
    assert facts.tokens == {"admin": "t0ken"}
    assert Cameras(database).get("gate").camera.password.get_secret_value() == "p@ss"
    assert History(database).crop("car", 0) == b"\xff\xd8"


def test_a_restore_warns_of_the_retention_that_it_brings_back_or_turns_it_off(tmp_path):
    (database := Database(tmp_path / "dave.db")).migrate()
    save_preference(database, Retention(pictures={"max_days": 30}))
    command = "restore", backed_up(database, tmp_path), "--data-dir", tmp_path / "new"
    assert '"max_days":30' in dave(*command).stderr
    dave(*command, "--replace", "--no-retention").check_returncode()
    assert load_preference(Database(tmp_path / "new" / "dave.db"), Retention()) == Retention()
