"""Made-up boxes, taken through the real tracker, rules, recorder and database. Only the networks are left out."""

from types import SimpleNamespace

import numpy as np

from dave.bus.queue import Delivery
from dave.pipeline.candidates import Spotter
from dave.reports.counts import count
from dave.schema.camera import Camera
from dave.schema.counts import count_query
from dave.schema.entries import Observation, Scores
from dave.schema.event import Event
from dave.schema.filters import EventFilter
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.store.history import History
from dave.store.runs import Runs
from dave.video.frames import Frame
from dave.workers.recorder import Recorder
from dave_models.boxes import Detections
from dave_models.planes import Planes

START = 1777593600.0  # 2026-05-01T00:00:00Z
_PICTURE = Planes.from_bgr(np.zeros((72, 128, 3), np.uint8))
_MODELS = SimpleNamespace(fvpn=SimpleNamespace(version="none"), detector=None)


def scores(kind="sedan", color="red", vehicle=0.9):
    return Scores(vehicle=vehicle, attributes={"pose": {"front": 1}, "color": {color: 1}, "type": {kind: 1}})


def rectangle(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


LINE = {"name": "stop", "points": ((0.2, 0.5), (0.8, 0.5))}
BAY = {"name": "bay", "points": rectangle(0.3, 0.4, 0.7, 0.7), "max_stop_seconds": 5}
LEGS = [{"name": "north", "points": rectangle(0, 0, 1, 0.3)}, {"name": "south", "points": rectangle(0, 0.8, 1, 1)}]
CALIBRATION = {"points": rectangle(0.1, 0.1, 0.9, 0.9), "distances_m": [40, 40]}
"""Seen from straight above, so that a fifth of the picture in a second is 36 km/h."""
RULES = {"lines": [LINE], "zones": [BAY], "legs": LEGS, "calibration": CALIBRATION}


def box_at(x, y, size=0.1):
    """The box whose bottom centre is there."""
    return np.clip([x - size / 2, y - size, x + size / 2, y], 0, 1)


def down(start, x=0.5, seconds=4):
    """From top to bottom; in four seconds it is over `LINE` after 1.75, at 36 km/h."""
    return drive((start, x, 0.15), (start + seconds, x, 0.95))


def drive(*stops, jitter=0.0):
    """A vehicle that goes straight from each (seconds, x, y) to the next, as a function of time."""
    times, xs, ys = np.array(stops, float).T
    noise = np.random.default_rng(0)

    def boxes(seconds):
        x, y = noise.uniform(-jitter, jitter, 2) + [np.interp(seconds, times, each) for each in (xs, ys)]
        return [box_at(x, y)] if times[0] <= seconds <= times[-1] else []

    return boxes


class Road:
    """One camera and its records."""

    def __init__(self, place, camera="gate", **fields):
        """`place` is a database, or a folder for one."""
        self.database, self._id = place if isinstance(place, Database) else Database(place / "dave.db"), camera
        self.database.migrate()
        self._recorder, self._spotter = Recorder(self.database), None
        self.change(**fields)

    def change(self, **fields):
        fields = {"skip_unchanged": False, **fields}  # The boxes move, but the picture does not.
        self._stored = Cameras(self.database).save(self._id, lambda _: Camera(id=self._id, url="a.mp4", **fields))
        if self._spotter:
            self._spotter.scope = self._stored.camera.scope

    def watch(self, since, until, *vehicles, fps=10, score=lambda crop: scores(), finish=True):
        """Seconds count from `START`. Unless it finishes, the next call goes on with the same run."""
        if not self._spotter:
            epoch = Runs(self.database).begin(self._stored).epoch
            self._spotter = Spotter(_MODELS, self._id, epoch, self._stored.camera.scope)
        entries = []
        for number in range(round(since * fps), round(until * fps) + finish):
            boxes = np.array([box for vehicle in vehicles for box in vehicle(number / fps)], float).reshape(-1, 4)
            found = Detections(boxes, np.full(len(boxes), 0.9))
            entries += self._spotter.see(Frame(number, START + number / fps, _PICTURE), found)[1]
        if finish:
            entries, self._spotter = entries + self._spotter.finish("stopped"), None
        observations = [
            Observation(entry=entry, scores=list(map(score, getattr(entry, "crops", []))), aln="none")
            for entry in entries
        ]
        self._recorder.record([Delivery(b"", observation) for observation in observations])
        return self

    def crash(self):
        self._spotter = None

    def events(self, kind=None, **filters):
        wanted, after, found = EventFilter(kind=[kind or ""], **filters), 0, []
        while (page := History(self.database).follow(wanted, after))[0].items:
            found, after = found + page[0].items, page[1]
        return list(map(Event.model_validate_json, found))

    def report(self, rules=None, **query):
        return count(self.database, count_query(**query), rules)

    def summary(self, *names, **query):
        """Those fields of each group, over all the time."""
        return [tuple(row[name] for name in names) for row in self.report(interval="all", **query)["summary"]]
