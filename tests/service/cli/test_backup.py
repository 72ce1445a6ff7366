from pathlib import Path

from tests.rig.service import dave

from dave.schema.camera import Camera
from dave.store.cameras import Cameras
from dave.store.database import Database


def test_the_commands_move_a_site_with_its_tokens(postgres, tmp_path):
    (old := tmp_path / "old site").mkdir()
    (database := Database(old / "dave.db")).migrate()
    Cameras(database).save("gate", lambda _: Camera(id="gate", url="a.mp4"))
    database.disconnect()
    (old / "admin.token").write_text("t0ken")
    assert "not a backup" in dave("backup", old / "dave.db", "--data-dir", old).stderr
    path = Path(dave("backup", tmp_path, "--data-dir", old).stdout.strip())
    url = postgres.new_database()
    done = dave("restore", path, "--move", "--data-dir", tmp_path / "new", env={"DAVE_DATABASE_URL": url})
    assert "1 camera, 0 vehicles" in done.stdout, done.stderr
    assert (token := tmp_path / "new" / "admin.token").read_text() == "t0ken"
    assert {each.stat().st_mode & 0o777 for each in (path, token)} == {0o600}
    assert Cameras(Database(url)).get("gate")
