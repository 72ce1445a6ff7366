from collections import Counter
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from tests.rig.footage import FPS, HEIGHT, LINE, ROAD, TIMES, WIDTH, true_crossings

import dave
from dave.video.writer import write_video
from dave_models.boxes import iou, to_pixels

START = datetime(2026, 5, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def events(clip, models):
    return list(dave.annotate(clip, lines=[LINE], start_time=START, models=models))


def test_the_counts_are_those_of_the_simulator(events):
    assert Counter(event.direction for event in events if event.kind == "line.crossed") == true_crossings()
    assert true_crossings().total() > 8


def test_each_vehicle_enters_first_and_exits_last(events):
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    for vehicle in {event.vehicle.id for event in events}:
        own = [event for event in events if event.vehicle.id == vehicle]
        assert [event.kind for event in own if event.kind != "line.crossed"] == ["vehicle.entered", "vehicle.exited"]
        assert own[0].time == min(event.time for event in own)
        assert own[-1].time == max(event.time for event in own)


def test_a_crossing_shows_the_vehicle_that_was_there_at_its_time(events):
    right = []
    for event in (event for event in events if event.kind == "line.crossed"):
        there = ROAD.vehicles((event.time - START).total_seconds())
        overlap = iou(to_pixels(np.array([event.vehicle.box]), WIDTH, HEIGHT), np.array([v.box_px for v in there]))[0]
        assert overlap.max() > 0.6
        truth = there[overlap.argmax()]
        answers = (event.vehicle.color.value, truth.color), (event.vehicle.type.value, truth.type)
        right += [given == true for given, true in answers if given != "unknown"]
    assert len(right) >= true_crossings().total()
    assert np.mean(right) > 0.7


def test_only_vehicles_in_the_first_frames_were_already_present(events):
    for vehicle in (event.vehicle for event in events):
        assert vehicle.already_present == ((vehicle.first_seen - START).total_seconds() < 0.25)
    assert {event.vehicle.already_present for event in events} == {True, False}


def test_a_gray_picture_has_no_colours(tmp_path, models):
    grays = (cv2.cvtColor(cv2.cvtColor(ROAD.render(t), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) for t in TIMES[:20])
    write_video(tmp_path / "night.mp4", zip(TIMES, grays, strict=False), FPS)
    assert {event.vehicle.color.value for event in dave.annotate(tmp_path / "night.mp4", models=models)} == {"unknown"}


def test_bad_input_raises_one_kind_of_error(tmp_path):
    with pytest.raises(dave.DaveError, match="no such file"):
        list(dave.annotate(tmp_path / "missing.mp4"))
    with pytest.raises(dave.DaveError, match="uint8 BGR"):
        dave.annotate_picture(np.zeros((9, 9)))


def test_cyclists_and_pedestrians_are_not_counted(shared, models):
    """People cross the first line on foot and by bicycle, and cars cross the second."""
    lines = [
        dave.Line(name="cycleway", points=((0, 0.5), (0.25, 0.5))),
        dave.Line(name="road", points=((0.3, 0.75), (0.55, 0.75))),
    ]
    events = dave.annotate(shared / "data" / "tracking" / "london-03601-b.mp4", lines=lines, models=models)
    assert {event.line for event in events if event.line} == {"road"}
