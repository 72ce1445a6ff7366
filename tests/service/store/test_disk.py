import logging
import os
import shutil

import pytest
from sqlalchemy import insert

from dave.schema.settings import Settings
from dave.store.adaptations import shots
from dave.store.database import Database, StoreError
from dave.store.disk import Disk
from dave_models.errors import DaveError

MB = 10**6


class Watched:
    def __init__(self, database, **policy):
        self.database, self.now = database, 1e9
        database.disk = Disk(database.read, database.file, clock=lambda: self.now, **policy)

    def admits(self, after_seconds=1):
        self.now += after_seconds
        try:
            with self.database.write() as connection:
                return "all" if self.database.disk.admit(connection) else "records"
        except StoreError:
            return "nothing"

    def store(self, megabytes):
        row = {"camera": "gate", "time": self.now, "source": "", "facts": {}, "thumbnail": b""}
        with self.database.write() as connection:
            connection.execute(insert(shots), row | {"jpegs": os.urandom(megabytes * MB)})


def test_pictures_stop_before_records_and_both_come_back_without_flapping(small_disk, caplog):
    caplog.set_level(logging.INFO, "dave")
    (database := Database(small_disk.path / "dave.db")).migrate()
    site, seen = Watched(database), []
    for free in (21, 19, 21, 6, 4, 0, 5.2, 6, 23):  # The reserve is 20, and the floor 5.
        small_disk.fill(free)
        seen.append(site.admits())
    assert seen == ["all", *["records"] * 3, *["nothing"] * 3, "records", "all"]
    assert [record.levelname for record in caplog.records] == ["WARNING", "ERROR", "WARNING", "INFO"]


def test_the_alert_is_raised_even_if_the_database_cannot_be_opened(small_disk):
    (database := Database(small_disk.path / "dave.db")).migrate()
    database.disconnect()
    small_disk.fill()
    with pytest.raises(StoreError), database.read() as connection:
        connection.execute(shots.select())
    assert (database.disk.status().state, database.disk.status().free_bytes) == ("full", 0)


def test_room_left_by_deletions_counts(small_disk):
    (database := Database(small_disk.path / "dave.db")).migrate()
    (site := Watched(database)).store(15)
    database.scrub()
    small_disk.fill(19)
    assert site.admits() == "records"
    with database.write() as connection:
        connection.execute(shots.delete())
    database.scrub()
    assert site.admits() == "all"


def test_days_until_full_follow_from_the_growth(database):
    site = Watched(database, server_disk=10**10, reserve_bytes=MB)
    site.admits()
    assert database.disk.status().growth_bytes_per_day is None
    site.store(2)
    site.admits(after_seconds=43_200)
    status = database.disk.status()
    assert status.growth_bytes_per_day == pytest.approx(4 * MB, rel=0.15)
    assert status.days_until_full == pytest.approx(status.free_bytes / (4 * MB), rel=0.15)
    site.admits(after_seconds=8 * 86_400)
    site.admits(after_seconds=86_400)
    assert database.disk.status().growth_bytes_per_day < MB / 10


@pytest.mark.parametrize(
    ("disk", "reserve", "state"), [("10GB", None, "ok"), ("1.5 GB", "1GB", "low"), ("1GB", None, "full")]
)
def test_a_servers_disk_is_given_as_a_size(postgres, disk, reserve, state):
    """Its write-ahead log may take 1 GiB of that."""
    url = postgres.new_database(migrated=True)
    assert (
        Database.of(Settings.load(database_url=url, database_disk=disk, disk_reserve=reserve)).disk.status().state
        == state
    )


def test_a_servers_disk_is_given_as_a_folder_or_is_unknown(postgres, tmp_path):
    url = postgres.new_database(migrated=True)
    status = Database.of(Settings.load(database_url=url, database_disk=str(tmp_path))).disk.status()
    assert status.total_bytes == shutil.disk_usage(tmp_path).total
    assert Database(url).disk.status().free_bytes is None
    for wrong, message in (("big", "such as 200GB"), (str(tmp_path / "gone"), "no folder")):
        with pytest.raises(DaveError, match=message):
            Settings.load(database_disk=wrong)


def test_a_server_that_runs_out_of_room_unannounced_gets_only_records_for_a_while(postgres, small_disk):
    url = postgres.new_database(migrated=True)
    (folder := small_disk.path / "tables").mkdir()
    shutil.chown(folder, postgres.folder.owner())
    postgres.sql(f"CREATE TABLESPACE small LOCATION '{folder}'")
    postgres.sql("ALTER TABLE shots SET TABLESPACE small", url.rpartition("/")[2])
    try:
        site = Watched(Database(url))
        small_disk.fill(1)
        with pytest.raises(StoreError, match="No space left"):
            site.store(2)
        assert (site.admits(), Database(url).disk.status().state) == ("records", "low")
        small_disk.empty()
        assert (site.admits(after_seconds=61), Database(url).disk.status().state) == ("all", "ok")
    finally:
        postgres.drop(url)
        postgres.sql("DROP TABLESPACE small")
