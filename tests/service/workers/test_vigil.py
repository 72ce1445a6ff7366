from dataclasses import replace

import pytest
from tests.rig.footage import LINE
from tests.rig.valkey import ValkeyServer
from tests.service.video.test_sight import knocked, traffic

from dave.bus.bus import Bus
from dave.schema.camera import Camera
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.video.frames import Frame
from dave.workers.vigil import Vigil
from dave_models.planes import Planes


@pytest.mark.parametrize(("redrawn_at", "lines"), [(None, 0), (25, 1), (45, 1)], ids=["never", "at once", "later"])
def test_a_turned_camera_counts_on_lines_that_were_redrawn_since(tmp_path, redrawn_at, lines):
    (database := Database(tmp_path / "dave.db")).migrate()
    stored = Cameras(database).save("road", lambda _: Camera(id="road", url="demo://0", lines=[LINE]))
    redrawn = stored.camera.model_copy(update={"lines": [LINE.model_copy(update={"name": "new"})]})
    with ValkeyServer(tmp_path / "valkey") as valkey:
        vigil = Vigil(Bus(valkey.url), stored)
        for second in range(50):
            if second == redrawn_at:
                vigil.follow(replace(stored, camera=redrawn))
            vigil.see(Frame(second, second, Planes.from_bgr((traffic if second < 20 else knocked)(second))))
    assert len(vigil.scope().lines) == lines
