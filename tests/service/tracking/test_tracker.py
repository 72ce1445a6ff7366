from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.tracking.tracker import Tracker
from dave_models.boxes import Detections, iou


def car(x, y=0.5, size=0.1):
    return [x, y, x + size, y + size]


def follow(scene, seconds, fps=25, jitter=0.002):
    """The confirmed ids that each of `scene`'s named boxes had, and the tracks that ended."""
    tracker, rng, ids, ended = Tracker(), np.random.default_rng(0), defaultdict(set), {}
    for number in range(round(seconds * fps)):
        truth = scene(number / fps)
        boxes = (np.array(list(truth.values())).reshape(-1, 4) + rng.normal(0, jitter, (len(truth), 4))).clip(0, 1)
        tracks = tracker.update(Detections(boxes, np.full(len(boxes), 0.8)), number, number / fps)
        ended |= tracks.ended
        for track_id, box in zip(tracks.ids[tracks.confirmed], tracks.boxes[tracks.confirmed], strict=True):
            ids[list(truth)[iou(box[None], boxes).argmax()]].add(int(track_id))
    return dict(ids), ended


@pytest.mark.parametrize("fps", [2, 5, 25, 60])
def test_a_vehicle_keeps_its_id_and_leaves_at_any_frame_rate(fps):
    assert follow(lambda t: {"car": car(0.25 * t)} if t < 3.85 else {}, 6, fps) == ({"car": {0}}, {0: True})


def test_a_vehicle_hidden_for_two_seconds_keeps_its_id():
    assert follow(lambda t: {} if 1 < t < 3 else {"car": car(0.15 * t)}, 4) == ({"car": {0}}, {})


def test_a_vehicle_that_vanishes_in_mid_picture_is_lost():
    assert follow(lambda t: {"car": car(0.1 + 0.05 * t)} if t < 1 else {}, 5)[1] == {0: False}


def test_a_parked_car_keeps_its_id_while_others_pass_in_front():
    def scene(t):
        x = t % 5 / 5 * 0.9
        passing = {f"passing {t // 5}": car(x, 0.52)} if t > 5 and t % 5 < 4 else {}
        return passing | ({} if passing and abs(x - 0.45) < 0.07 else {"parked": car(0.45)})

    ids, _ = follow(scene, 30)
    assert ids["parked"] == {0}
    assert sorted(map(len, ids.values())) == [1] * 6
    assert len(set.union(*ids.values())) == 6


def test_a_box_that_lives_a_few_frames_is_never_confirmed():
    assert follow(lambda t: {"ghost": car(0.5)} if t < 0.15 else {}, 1)[0] == {}


def test_a_cab_inside_its_truck_is_no_second_vehicle():
    assert follow(lambda t: {"truck": car(0.1 * t, size=0.3), "cab": car(0.1 * t, 0.65)}, 2)[0] == {"truck": {0}}


def test_a_truck_around_its_tracked_cab_is_no_second_vehicle():
    def scene(t):
        return {"cab": car(0.1 * t, 0.55, 0.15)} | ({"truck": car(0.1 * t, size=0.22)} if t > 1 else {})

    assert follow(scene, 2)[0] == {"cab": {0}}


def test_no_track_outlives_a_long_gap_in_the_video():
    tracker, found = Tracker(), Detections(np.array([car(0.5)]), np.ones(1))
    for number in range(10):
        tracker.update(found, number, number / 10)
    after = tracker.update(found, 10, 100)
    assert list(after.ended) == [0]
    assert after.ids.tolist() != [0]


boxes = st.tuples(st.floats(0, 0.7), st.floats(0, 0.7), st.floats(0.001, 0.3), st.floats(0.15, 1))


@given(st.lists(st.tuples(st.floats(0.001, 3), st.lists(boxes, max_size=6)), max_size=25))
def test_every_id_is_unique_and_ends_exactly_once(frames):
    tracker, time, alive, over = Tracker(), 0, set(), set()
    for number, (step, found) in enumerate([*frames, (1000, [])]):
        time += step
        rows = np.array([[*car(x, y, size), score] for x, y, size, score in found]).reshape(-1, 5)
        tracks = tracker.update(Detections(rows[:, :4], rows[:, 4]), number, time)
        ids = set(tracks.ids.tolist())
        assert tracks.ended.keys() <= alive
        over |= tracks.ended.keys()
        alive = (alive | ids) - over
        assert len(ids) == len(tracks.ids)
        assert not ids & over
        assert (tracks.boxes[:, 2:] > tracks.boxes[:, :2]).all()
    assert not alive
