"""Several ingest workers on a real Valkey, with a clock of the test's, and runners that only keep a list."""

from collections import Counter

import pytest
from tests.rig.valkey import ValkeyServer

from dave.bus.bus import Bus
from dave.bus.leases import LAPSE_SECONDS
from dave.schema.camera import Camera
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.workers import ingest
from dave.workers.ingest import MEASURE_SECONDS, Ingest
from dave.workers.placement import Offer


class Runner:
    def __init__(self, city):
        self.cameras, self._city = set(), city

    def start(self, stored):
        self.cameras.add(stored.camera.id)
        self._city.starts += 1

    def stop(self, cameras):
        self.cameras -= set(cameras)

    def inform(self, stamps):
        assert stamps.keys() <= self.cameras

    def cpu_seconds(self, camera):
        return self._city.now * self._city.cores.get(camera, 0.1)


class City:
    def __init__(self, valkey, database):
        self.valkey, self.database, self.cameras = valkey, database, Cameras(database)
        self.now, self.starts, self.cores, self.workers, self.runners = 0, 0, {}, {}, {}

    def add(self, camera, url="rtsp://192.0.2.1/", **fields):
        self.cameras.save(camera, lambda _: Camera(id=camera, url=url, **fields))

    def join(self, name, **offer):
        runner = self.runners[name] = Runner(self)
        bus, offer = Bus(self.valkey.url, name), Offer(cores=1, **offer)
        self.workers[name] = Ingest(bus, self.database, runner, offer, lambda: self.now)

    def run(self, seconds=10, *, without=""):
        """Returns how many cameras each worker then has. No two that are awake may ever have the same."""
        awake = [name for name in self.workers if name not in without]
        for _ in range(seconds):
            self.now += 1
            for name in awake:
                self.workers[name].follow_cameras()
                self.workers[name].measure()
                self.workers[name].follow_leases()
            assert max(Counter(c for name in awake for c in self.runners[name].cameras).values(), default=1) == 1
        return {name: len(self.runners[name].cameras) for name in awake}


@pytest.fixture
def city(tmp_path):
    (database := Database(tmp_path / "dave.db")).migrate()
    with ValkeyServer(tmp_path) as valkey:
        city = City(valkey, database)
        for number in range(6):
            city.add(f"c{number}")
        city.join("a")
        city.join("b")
        assert city.run() == {"a": 3, "b": 3}
        city.starts = 0
        yield city


def test_cameras_move_when_a_worker_joins_or_drains_and_only_then(city):
    city.join("c")
    assert (city.run(3 * MEASURE_SECONDS), city.starts) == ({"a": 2, "b": 2, "c": 2}, 2)
    city.workers.pop("a").close()
    assert (city.run(), city.starts, city.runners["a"].cameras) == ({"b": 3, "c": 3}, 4, set())


def test_a_worker_that_wakes_from_a_pause_gives_up_what_was_taken_and_then_gets_its_share(city):
    city.valkey.pass_seconds("ingest", LAPSE_SECONDS + 1)
    assert city.run(without="a") == {"b": 6}
    assert city.run() == {"a": 3, "b": 3}


@pytest.mark.parametrize("keys", ["dave:pool:*", "*:leases", "*:members", "*:notes"])
def test_no_camera_is_started_again_when_redis_loses_its_keys(city, keys):
    city.valkey.client.delete(*city.valkey.client.keys(keys))
    assert (city.run(), city.starts) == ({"a": 3, "b": 3}, 0)
    city.add("new")
    assert sum(city.run().values()) == 7


def test_a_costly_camera_is_left_alone_on_its_worker_even_while_it_is_offline(city):
    city.cores["c0"] = 0.6
    assert sorted(city.run(3 * MEASURE_SECONDS).values()) == [1, 5]
    city.cores["c0"], city.starts = 0, 0
    city.run(3 * MEASURE_SECONDS)
    assert city.starts == 0


def test_a_camera_that_is_disabled_or_given_another_source_is_followed(city):
    city.add("c0", enabled=False)
    city.add("c1", "rtsp://192.0.2.2/")
    assert sum(city.run().values()) == 5
    assert "c0" not in Bus(city.valkey.url).ingest.holdings().holders
    assert [w.running["c1"].camera.url for w in city.workers.values() if "c1" in w.running] == ["rtsp://192.0.2.2/"]


def test_a_file_goes_to_a_worker_that_sees_it_as_soon_as_there_is_one(city, tmp_path):
    city.add("file", str(tmp_path / "a.mp4"))
    assert sum(city.run().values()) == 7  # Somebody must say that it is missing.
    city.join("c")
    for _ in range(10):
        city.run(1, without="c")
        (tmp_path / "a.mp4").touch()
        city.run(1, without="ab")
        (tmp_path / "a.mp4").unlink()
    assert "file" in city.runners["c"].cameras


def test_cameras_wait_while_no_worker_has_room(city):
    for name in "ab":
        city.workers.pop(name).close()
    city.join("c", max_cameras=4)
    assert (city.run(), city.workers["c"].unplaced) == ({"c": 4}, 2)


def test_nothing_is_planned_while_nothing_changes(city, monkeypatch):
    city.run(3 * MEASURE_SECONDS)
    monkeypatch.setattr(ingest, "place", None)
    assert city.run(2 * MEASURE_SECONDS) == {"a": 3, "b": 3}
