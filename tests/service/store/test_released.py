"""What a released version stored must open in every later one. The files in `released` are never edited."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry

from dave.bus.queue import Delivery
from dave.schema.entries import Observation
from dave.schema.event import Event
from dave.schema.filters import EventQuery
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.store.history import History
from dave.workers.recorder import Recorder

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("version", ["0001"])
def test_a_run_stopped_half_way_is_finished_from_its_database_and_its_queue(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "dave.db")) as connection:
        connection.executescript((RELEASED / f"{version}.sql").read_text())
    (database := Database(tmp_path / "dave.db")).migrate()
    queued = (RELEASED / f"{version}.jsonl").read_text().splitlines()
    Recorder(database, CollectorRegistry()).record(
        [Delivery(line, Observation.model_validate_json(line)) for line in queued]
    )

    history, stored = History(database), Cameras(database).get("gate")
    events = map(Event.model_validate_json, history.events(EventQuery(label=["site=north"])).items)
    assert [event.kind for event in events] == ["camera.online", "vehicle.entered", "vehicle.exited", "camera.offline"]
    vehicle = history.vehicle("car")
    assert (vehicle.color.value, vehicle.crops, len(vehicle.path), history.crop("car", 0)) == ("red", 3, 3, b"\xff\xd8")
    assert (stored.finished, stored.camera.password.get_secret_value(), stored.camera.lines[0].name) == (
        True,
        "p@ss",
        "a",
    )
