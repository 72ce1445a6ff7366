import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.rig.traffic import BAY, CALIBRATION, LEGS, LINE, RULES, START, Road, down, drive, rectangle

from dave.pipeline.journal import Journal
from dave.rules.watch import Watch
from dave.schema.geometry import PathPoint
from dave.schema.rules import Rules


def path(*stops, x=0.5):
    """Ten points a second through each (seconds, y)."""
    times, ys = np.array(stops).T
    return [PathPoint(t / 10, x, float(np.interp(t / 10, times, ys)), 0.1, 0.1) for t in range(int(times[-1] * 10) + 1)]


def happenings(points, **rules):
    watch = Watch(Rules(**rules))
    return [*watch.advance(points), *watch.settle(), watch.exit("left")]


@pytest.mark.parametrize(
    ("stops", "expected"),
    [
        pytest.param([(0, 0.1), (4, 0.9)], [("entered", 1.5), ("exited", 3)], id="passing through"),
        pytest.param([(0, 0.5), (2, 0.6)], [("entered", 0), ("exited", 2)], id="a track within it"),
        pytest.param([(0, 0.1), (3, 0.39), (6, 0.1)], [], id="turning back before it"),
        pytest.param(
            [(0, 0.39), (1, 0.41), (2, 0.39), (3, 0.41), (4, 0.39), (5, 0.1)],
            [("entered", 0.5), ("exited", 3.5)],
            id="jittering on its edge",
        ),
        pytest.param(
            [(0, 0.3), (1, 0.5), (20, 0.5), (21, 0.9)],
            [("entered", 0.5), ("stopped", 5.9), ("exited", 20.5)],
            id="one alert for one long stop",
        ),
        pytest.param(
            [(0, 0.45), (4, 0.45), (5, 0.6), (9, 0.6), (10, 0.8)], [("entered", 0), ("exited", 9.5)], id="short stops"
        ),
        pytest.param([(0, 0.2), (20, 0.2)], [], id="a stop elsewhere"),
    ],
)
def test_zones(stops, expected):
    *found, _ = happenings(path(*stops), zones=[BAY])
    assert [(each.kind.split(".")[1], round(each.time, 1)) for each in found] == expected
    if found:
        assert found[-1].dwell_seconds == pytest.approx(expected[-1][1] - expected[0][1], abs=0.01)


@pytest.mark.parametrize(
    ("rows", "legs"),
    [
        pytest.param([0.15, 0.95], ("north", "south"), id="through"),
        pytest.param([0.95, 0.15], ("south", "north"), id="the other way"),
        pytest.param([0.15, 0.5, 0.15], ("north", "north"), id="a U-turn"),
        pytest.param([0.15, 0.31, 0.29, 0.31, 0.29, 0.31], ("north", None), id="jitter at a leg's edge is no U-turn"),
        pytest.param([0.15, 0.5], ("north", None), id="the first half of a broken track"),
        pytest.param([0.5, 0.95], (None, "south"), id="its second half"),
        pytest.param([0.4, 0.6], (None, None), id="on no leg"),
    ],
)
def test_movements(rows, legs):
    (end,) = happenings(path(*enumerate(rows)), legs=LEGS)
    assert (end.movement.from_leg, end.movement.to_leg) == legs


def test_the_wrong_way_gives_an_alert_at_once_and_is_still_counted():
    line = LINE | {"one_way": "Forward", "backward_name": "out"}
    assert [each.kind for each in happenings(path((0, 0.2), (3, 0.8)), lines=[line])][:-1] == ["line.crossed"]
    watch, points = Watch(Rules(lines=[line], calibration=CALIBRATION)), path((0, 0.8), (3, 0.2))
    (alert,), (crossing,) = watch.advance(points[:18]), watch.advance(points[18:])
    assert (alert.kind, alert.direction_name, alert.time) == ("vehicle.wrong_way", "out", 1.5)
    assert (crossing.kind, crossing.time, crossing.speed_kmh) == ("line.crossed", 1.5, 36)


def test_there_is_no_speed_without_a_calibration():
    assert [each.speed_kmh for each in happenings(path((0, 0.2), (3, 0.8)), lines=[LINE])] == [None, None]


@pytest.mark.parametrize(
    ("stops", "speed_kmh"),
    [
        pytest.param([(0, 0.2), (30, 0.8)], 3.6, id="creeping"),
        pytest.param([(0, 0.3), (1.5, 0.31), (1.6, 0.7), (3, 0.71)], None, id="a box that jumps"),
    ],
)
def test_speeds(stops, speed_kmh):
    assert happenings(path(*stops), lines=[LINE], calibration=CALIBRATION)[0].speed_kmh == speed_kmh


def test_no_speed_is_absurd():
    miles = CALIBRATION | {"distances_m": [2000, 2000]}
    assert happenings(path((0, 0.2), (3, 0.8)), calibration=miles)[0].speed_kmh is None


def test_five_distances_calibrate_any_convex_shape():
    corners = np.array([(0.2, 0.1), (0.7, 0.2), (0.9, 0.8), (0.1, 0.6)])
    metres = [50 * np.hypot(*(corners[a] - corners[b])) for a, b in [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)]]
    calibration = {"points": corners.tolist(), "distances_m": metres}
    assert happenings(path((0, 0.2), (3, 0.8)), calibration=calibration)[0].speed_kmh == 36


@given(st.lists(st.tuples(st.floats(0.2, 8), st.floats(0.1, 1)), min_size=2, max_size=8))
def test_the_stored_path_gives_what_the_frames_gave(legs):
    seconds, rows = zip(*legs, strict=True)
    first, *frames = path(*zip(np.cumsum(seconds), rows, strict=True))
    rules = Rules(**RULES | {"lines": [LINE | {"one_way": "forward"}]})
    journal = Journal(first, rules, already_present=False)
    for point in frames:
        journal.follow(point, rules, confirmed=True)
    journal.end("left")
    (_, *live), stored = pickle.loads(pickle.dumps(journal)).take()
    assert sorted(map(repr, live)) == sorted(map(repr, happenings(stored, **dict(rules))))


def test_days_of_jitter_do_not_fill_the_memory_or_lose_the_movement():
    watch = Watch(Rules(legs=LEGS))
    for time, y in enumerate([0.2, *[0.5, 0.51] * 5000, 0.9]):
        watch.advance([PathPoint(time, 0.5, y, 0.1, 0.1)])
    assert len(pickle.dumps(watch)) < 150_000
    assert (watch.exit("left").movement.from_leg, watch.exit("left").movement.to_leg) == ("north", "south")


def test_an_alert_and_a_crossing_come_while_the_vehicle_still_stands(tmp_path):
    parks = drive((1, 0.5, 0.2), (3, 0.5, 0.6), (99, 0.5, 0.6))
    road = Road(tmp_path, **RULES).watch(0, 9, parks, finish=False)
    assert [event.kind for event in road.events()][2:] == ["zone.entered", "line.crossed", "vehicle.stopped"]


def test_events_say_how_many_are_in_the_zone_and_can_be_filtered_by_rule(tmp_path):
    road = Road(tmp_path, zones=[BAY], lines=[LINE | {"forward_name": "in, fast"}])
    road.watch(0, 8, down(1, x=0.4), down(1.5, x=0.6))
    assert [event.occupancy for event in road.events(zone=["bay"])] == [1, 2, 1, 0]
    assert road.events(direction=["in, fast"]) == road.events(direction=["forward"]) == road.events(line=["stop"])
    assert (len(road.events(line=["stop"])), road.events(direction=["backward"])) == (2, [])


def test_rules_change_under_a_standing_vehicle(tmp_path):
    parked, road = drive((0, 0.5, 0.6), (99, 0.5, 0.6)), Road(tmp_path)
    bay = {"name": "bay", "points": rectangle(0.3, 0.4, 0.7, 0.7)}
    for at, zones in enumerate([[], [bay], [bay | {"points": rectangle(0.2, 0.2, 0.9, 0.9)}], []]):
        road.change(zones=zones)
        road.watch(10 * at, 10 * at + 10, parked, finish=False)
    entered, exited = road.events(zone=["bay"])
    assert [event.time.timestamp() - START for event in (entered, exited)] == pytest.approx([10, 30], abs=0.2)


def test_a_crash_ends_visits_and_leaves_the_movement_unassigned(tmp_path):
    road = Road(tmp_path, **RULES).watch(0, 3.5, down(1), finish=False)
    road.crash()
    road.watch(20, 21)
    assert [(event.kind, event.occupancy) for event in road.events(zone=["bay"])] == [
        ("zone.entered", 1),
        ("zone.exited", 0),
    ]
    assert ("unassigned", "unassigned", 1) in road.summary(
        "from_leg", "to_leg", "count", of="movements", since="2026-05-01"
    )
