"""Vehicles with chosen looks and times, stored by the real recorder."""

import numpy as np
from tests.rig.entries import BOX

from dave.bus.queue import Delivery
from dave.schema.camera import Camera
from dave.schema.entries import Candidate, Crop, Happening, Observation, Scene, Scores
from dave.schema.vectors import pack
from dave.store.cameras import Cameras
from dave.store.runs import Runs
from dave.workers.recorder import Recorder
from dave_models.reid.embeddings import WIDTH, unit

MODEL = "a"


def look(seed, likeness=1.0):
    """An embedding whose similarity to `look(seed)` is `likeness`."""
    own, other = (
        unit(np.random.default_rng(each).standard_normal(WIDTH)) for each in (seed, [seed, int(likeness * 1e6)])
    )
    return likeness * own + np.sqrt(1 - likeness**2) * unit(other - own * (other @ own))


class Street:
    def __init__(self, database):
        self.database, self._recorder, self._runs, self._revisions = database, Recorder(database), {}, {}

    def see(self, name, vector, time=1000, *, camera="gate", seconds=5, leaves=True, **facts):
        """One candidate with one crop. Unless the vehicle `leaves`, more may follow."""
        if camera not in self._runs:
            stored = Cameras(self.database).save(camera, lambda _: Camera(id=camera, url="a.mp4", enabled=False))
            self._runs[camera] = Runs(self.database).begin(stored)
        run, revision = self._runs[camera], self._revisions.get(name, 0) + 1
        self._revisions[name], end = revision, time + seconds
        happenings = [Happening(kind="vehicle.entered", time=time, box=BOX)] * (revision == 1)
        happenings += [Happening(kind="zone.entered", time=time, box=BOX, zone=zone) for zone in facts.get("zones", ())]
        happenings += [Happening(kind="vehicle.exited", time=end, box=BOX, reason="left")] * leaves
        jpeg = facts.get("jpeg", f"crop {revision} of {name}".encode())
        candidate = Candidate(
            camera=camera,
            epoch=run.epoch,
            number=run.next_number,
            time=end,
            fvpn="f",
            vehicle_id=name,
            revision=revision,
            first_seen=time,
            last_seen=end,
            already_present=False,
            box=BOX,
            happenings=happenings,
            crops=[Crop(time=end, box=BOX, quality=facts.get("quality", 1), monochrome=False, jpeg=jpeg)],
            path=[(end, 0.15, 0.2, 0.1, 0.1)],
            scene=Scene(time=end, box=BOX, jpeg=facts["scene"]) if "scene" in facts else None,
        )
        run.next_number += 1
        attributes = {
            "pose": {"front": 1},
            "color": {facts.get("color", "red"): facts.get("sure", 1)},
            "type": {"van": 1},
        }
        scores = Scores(
            vehicle=facts.get("verify", 0.9), attributes=attributes, embedding=None if vector is None else pack(vector)
        )
        self._recorder.record(
            [Delivery(b"", Observation(entry=candidate, scores=[scores], aln=facts.get("model", MODEL)))]
        )
        return self
