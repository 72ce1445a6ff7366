"""What a released version stored must open in every later one. The files in `released` are never edited."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from tests.rig.service import dave
from tests.rig.traffic import LEGS

from dave.bus.queue import Delivery
from dave.reports.counts import count
from dave.schema.counts import count_query
from dave.schema.entries import Observation
from dave.schema.event import Event
from dave.schema.filters import EventQuery
from dave.schema.rules import Rules
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.store.history import History
from dave.workers.recorder import Recorder

RELEASED = Path(__file__).parent / "released"


def released(folder, name):
    with closing(sqlite3.connect(folder / "dave.db")) as connection:
        connection.executescript((RELEASED / f"{name}.sql").read_text())
    return Database(folder / "dave.db")


@pytest.mark.parametrize("version", ["0001"])
def test_a_run_stopped_half_way_is_finished_from_its_database_and_its_queue(tmp_path, version):
    (database := released(tmp_path, version)).migrate()
    queued = (RELEASED / f"{version}.jsonl").read_text().splitlines()
    Recorder(database).record([Delivery(line, Observation.model_validate_json(line)) for line in queued])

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
    (row,) = count(database, count_query(by=["color"], interval="all"))["summary"]
    assert (row["color"], row["count"], row["coverage"]) == ("red", 1, 1)


def test_what_was_counted_before_there_were_reports_is_in_them_with_its_final_attributes(tmp_path):
    """The run had three vehicles over its line. One changed colour afterwards, and one is still in view."""
    database = released(tmp_path, "0001-crossings")
    (tmp_path / "address").write_text("http://127.0.0.1:8000")
    assert "another version of DAVE" in dave("report", "--data-dir", tmp_path).stderr
    (tmp_path / "address").write_text("")
    report = json.loads(dave("report", "--data-dir", tmp_path, "--by", "direction,color", "--format", "json").stdout)
    counted = Counter({(row["direction"], row["color"]): row["count"] for row in report["summary"]})
    assert +counted == {("forward", "blue"): 1, ("backward", "red"): 1, ("forward", "red"): 1}
    assert report["total"]["coverage"] == pytest.approx(20 / 900, abs=1e-4)
    assert count(database, count_query(by=["direction,color"], recount=True))["items"] == report["items"]
    assert count(database, count_query(of="vehicles"))["total"]["count"] == 3

    def redrawn(old):
        turned = [line.model_copy(update={"points": line.points[::-1]}) for line in old.lines]
        return old.model_copy(update={"lines": turned, "legs": Rules(legs=LEGS).legs})

    Cameras(database).save(Cameras(database).all()[0].camera.id, redrawn)
    assert [row["count"] for row in count(database, count_query())["summary"]] == [1, 2]
    assert count(database, count_query(of="movements"))["total"]["count"] == 0
