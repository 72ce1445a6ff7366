import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.rig.entries import report, seen

from dave.bus.queue import Delivery
from dave.schema.camera import Camera
from dave.schema.filters import EventQuery, VehicleQuery
from dave.store.cameras import Cameras
from dave.store.database import Database, StoreError
from dave.store.history import History
from dave.store.runs import Reading, Runs
from dave.workers.recorder import MISSING_SECONDS, SILENT_SECONDS, Recorder

ENTERED, EXITED = "vehicle.entered", "vehicle.exited"
RUN = [
    report(0, "began"),
    seen(1, 1, ENTERED, verify=0.4),
    seen(2, 1, ENTERED, vehicle="bush", verify=0.1),
    seen(3, 2),
    report(4, "analysed", since=1000),
    seen(5, 2, EXITED, vehicle="bush", verify=0.1),
    seen(6, 3, EXITED),
    report(7, "analysed", since=1004),
    report(8, "ended", reason="finished"),
]
STORY = [("camera.online", None), (ENTERED, None), (EXITED, "left"), ("camera.offline", "finished")]
CUT_SHORT = [(EXITED, "interrupted"), ("camera.offline", "error")]


class Site:
    def __init__(self, folder, reading=None):
        self.database, self.now, self._ids = Database(folder / "dave.db"), 0, count()
        self.lag = 0
        """The seconds that entries may have been in the queues, unseen."""
        self.database.migrate()
        self.camera = Cameras(self.database).save("gate", lambda _: Camera(id="gate", url="a.mp4"))
        self.history = History(self.database)
        Runs(self.database).begin(self.camera, reading)
        self.restart()

    def restart(self):
        self.recorder = Recorder(self.database, clock=lambda: self.now, horizon=lambda: self.now - self.lag)

    def deliver(self, *observations):
        return [Delivery(next(self._ids), observation) for observation in observations]

    def record(self, *observations):
        return self.recorder.record(self.deliver(*observations))

    def story(self):
        return [(event["kind"], event["reason"]) for event in map(json.loads, self.history.events(EventQuery()).items)]

    def rows(self, query):
        with self.database.read() as connection:
            return connection.exec_driver_sql(query).all()


@settings(max_examples=25)
@given(st.permutations(RUN + RUN[2:7]), st.lists(st.booleans(), min_size=14, max_size=14))
def test_order_repeats_and_restarts_change_nothing(tmp_path_factory, observations, crashes):
    site, pending = Site(tmp_path_factory.mktemp("site")), []
    for delivery, crash in zip(site.deliver(*observations), crashes, strict=True):
        pending.append(delivery)
        done = site.recorder.record([delivery])
        if crash:  # Between the commit and the acknowledgement.
            site.restart()
            done = site.recorder.record(pending)
        pending = [each for each in pending if each not in done]
    assert (site.story(), pending) == (STORY, [])
    assert len(site.history.vehicles(VehicleQuery()).items) == 1
    assert len(site.history.vehicle("car").path) == 3
    assert site.rows("SELECT vehicle, number FROM crops") == [("car", 0), ("car", 1), ("car", 2)]
    assert site.rows("SELECT since, until FROM spans") == [(1000, 1007)]
    assert site.rows("SELECT * FROM dossiers") == []
    assert Cameras(site.database).get("gate").finished


def test_a_missing_entry_is_given_up_on_after_a_while(tmp_path):
    site = Site(tmp_path)
    assert len(site.record(RUN[0], *RUN[2:])) == 1
    site.now = MISSING_SECONDS - 1
    assert site.record() == []
    site.now = MISSING_SECONDS + 1
    assert len(site.record()) == 7
    assert site.story() == STORY


def test_an_entry_that_may_still_be_queued_is_waited_for_however_long_it_takes(tmp_path):
    site = Site(tmp_path)
    site.record(RUN[0], *RUN[2:])
    site.now = site.lag = 10 * SILENT_SECONDS
    site.lag += 1
    assert site.record() == []
    site.recorder.close_abandoned()
    assert len(site.record(RUN[1])) == 8
    assert (site.story(), len(site.history.vehicle("car").path)) == (STORY, 3)


def test_a_new_run_waits_for_what_the_old_one_had_queued(tmp_path):
    site = Site(tmp_path)
    site.record(*RUN[:4])
    site.lag = 1
    assert site.record(report(0, "began", epoch=Runs(site.database).begin(site.camera).epoch)) == []
    assert len(site.record(*RUN[4:7])) == 3
    site.now = 1
    assert len(site.record()) == 1
    assert site.story() == [*STORY[:3], CUT_SHORT[1], ("camera.online", None)]


def test_a_new_run_interrupts_the_old_one_and_silences_it(tmp_path):
    site = Site(tmp_path)
    site.record(*RUN[:4])
    site.record(report(0, "began", epoch=Runs(site.database).begin(site.camera).epoch))
    assert len(site.record(*RUN[4:])) == 5
    assert site.story() == [*STORY[:2], *CUT_SHORT, ("camera.online", None)]


@pytest.mark.parametrize(("reading", "closed"), [(None, True), (Reading(fingerprint="x", start=0), False)])
def test_silence_ends_a_stream_but_not_a_file_that_will_resume(tmp_path, reading, closed):
    site = Site(tmp_path, reading)
    site.record(*RUN[:4])
    site.recorder.close_abandoned()
    assert site.story() == STORY[:2]
    site.now = SILENT_SECONDS + 1
    site.recorder.close_abandoned()
    assert (site.story()[2:] == CUT_SHORT) == closed


def test_a_batch_that_could_not_be_written_can_be_tried_again(tmp_path):
    site = Site(tmp_path)
    with site.database.write() as connection:
        connection.exec_driver_sql("ALTER TABLE spans RENAME TO away")
    with pytest.raises(StoreError):
        site.record(*RUN)
    assert site.story() == []
    with site.database.write() as connection:
        connection.exec_driver_sql("ALTER TABLE away RENAME TO spans")
    site.record(*RUN)
    assert site.story() == STORY
