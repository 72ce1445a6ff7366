"""The real service, through a full disk and through a restore."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.rig.footage import LINE
from tests.rig.service import RunningService, dave, receive
from tests.rig.waiting import wait_for


def read(service, name, clip):
    service.add(name, clip.name, lines=[LINE.model_dump()], start_time="2026-05-01T00:00:00Z")


def story(service, name):
    service.camera(name, "finished")
    events = service.everything("/v1/events", camera=name)
    return [(event["kind"], event["time"], event["vehicle"]["color"]) for event in events if event["vehicle"]]


def crops(service, name):
    return [vehicle["crops"] for vehicle in service.everything("/v1/vehicles", camera=name)]


def test_a_full_disk_costs_pictures_but_no_record_and_the_service_recovers_by_itself(small_disk, tmp_path, clip):
    (data := tmp_path / "data").symlink_to(small_disk.path)  # Its log stays on a disk with room.
    with RunningService(data, "--device", "cpu") as service:
        shutil.copy(clip, service.media)
        small_disk.fill(leave_megabytes=15)
        wait_for(lambda: service.metric("dave_disk_state", state="low"), "the alert")
        read(service, "low", clip)
        expected = story(service, "low")
        assert len(expected) > 10
        assert not any(crops(service, "low"))

        read(service, "full", clip)
        wait_for(lambda: crops(service, "full"), "the first vehicle")
        valkey = service.worker("valkey-server")
        small_disk.fill()
        wait_for(lambda: small_disk.fill() or not valkey.is_running(), "Valkey to find the disk full")
        assert service.metric("dave_disk_state", state="full")
        small_disk.empty()
        wait_for(lambda: service.http.get("/readyz").is_success, "the service to recover")
        assert story(service, "full") == expected

        read(service, "room", clip)
        assert story(service, "room") == expected
        assert all(crops(service, "room"))
        assert service.metric("dave_entries_set_aside") == 0
        assert "is nearly full" in service.log
        assert "has room again" in service.log
    with closing(sqlite3.connect(data / "dave.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_backup_taken_halfway_through_a_file_is_finished_on_postgres(postgres, tmp_path, clip):
    with RunningService(tmp_path / "old", "--device", "cpu", "--media-dir", clip.parent) as old:
        read(old, "road", clip)
        wait_for(lambda: crops(old, "road"), "the first vehicle")
        (camera := old.worker("dave camera")).suspend()
        file = Path(dave("backup", tmp_path, "--data-dir", old.data_dir).stdout.strip())
        camera.resume()
        expected, cursor = story(old, "road"), old.everything("/v1/events")[-1]["seq"]
    (config := tmp_path / "dave.yaml").write_text(f"database_url: {postgres.new_database()}")
    assert "1 camera" in dave("restore", file, "--data-dir", tmp_path / "new", "--config", config).stdout
    assert {each.stat().st_mode & 0o777 for each in (file, tmp_path / "new" / "admin.token")} == {0o600}
    with RunningService(tmp_path / "new", "--device", "cpu", "--media-dir", clip.parent, "--config", config) as new:
        assert new.token == old.token
        assert story(new, "road") == expected
        with new.socket(f"/v1/events?after={cursor}") as socket:
            gap, event = receive(socket, 2)
        assert (gap["kind"], event["seq"] > cursor) == ("gap", True)
        assert "s3cret" not in new.log
