import pickle
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.tracking.tracker import Tracker
from dave_models.boxes import Detections, iou
from dave_models.rendered.scene import RoadScene


def car(x, y=0.5, size=0.1):
    return [x, y, x + size, y + size]


def behind(box, start, end, axis=0):
    """What a detector finds of a box behind a band: its larger visible piece, and nothing if that is a third."""
    low, high = box[axis], box[axis + 2]
    piece, box = max((low, min(high, start)), (max(low, end), high), key=lambda ends: ends[1] - ends[0]), list(box)
    box[axis], box[axis + 2] = piece
    return box if piece[1] - piece[0] > (high - low) / 3 else None


def each_kept_its_own(ids):
    return [len(own) for own in ids.values()] == [1] * len(set.union(*ids.values()))


def follow(scene, seconds, fps=25, jitter=0.002):
    """The confirmed ids that each of `scene`'s named boxes had, and how the confirmed tracks ended.

    A scene may give None for a box that is not found, and for a frame that is dropped.
    """
    tracker, rng, ids, ended = Tracker(), np.random.default_rng(0), defaultdict(set), {}
    for number in range(round(seconds * fps)):
        if (truth := scene(number / fps)) is None:
            continue
        truth = {name: box for name, box in truth.items() if box and min(box[2:]) > 0.02 and max(box[:2]) < 0.98}
        boxes = (np.array(list(truth.values())).reshape(-1, 4) + rng.normal(0, jitter, (len(truth), 4))).clip(0, 1)
        tracks = tracker.update(Detections(boxes, np.full(len(boxes), 0.8)), number, number / fps)
        ended |= tracks.ended
        for track_id, box in zip(tracks.ids[tracks.confirmed], tracks.boxes[tracks.confirmed], strict=True):
            ids[list(truth)[iou(box[None], boxes).argmax()]].add(int(track_id))
    return dict(ids), {each: left for each, left in ended.items() if any(each in own for own in ids.values())}


@pytest.mark.parametrize("fps", [2, 5, 25, 60])
def test_a_vehicle_keeps_its_id_and_leaves_at_any_frame_rate(fps):
    assert follow(lambda t: {"car": car(0.25 * t)} if t < 3.85 else {}, 6, fps) == ({"car": {0}}, {0: True})


def test_a_vehicle_hidden_for_two_seconds_keeps_its_id():
    assert follow(lambda t: {} if 1 < t < 3 else {"car": car(0.15 * t)}, 4) == ({"car": {0}}, {})


def test_a_vehicle_that_vanishes_in_mid_picture_is_lost():
    assert follow(lambda t: {"car": car(0.1 + 0.05 * t)} if t < 1 else {}, 6)[1] == {0: False}


@pytest.mark.parametrize("fps", [5, 12, 60])
@pytest.mark.parametrize("y", [0.5, 0.9], ids=["in mid-picture", "along the border"])
def test_a_vehicle_that_slides_behind_a_bus_comes_out_with_its_id(fps, y):
    ids, _ = follow(lambda t: {"car": behind(car(0.15 * t, y), 0.35, 0.68)}, 5.8, fps)
    assert ids == {"car": {0}}


@pytest.mark.parametrize("fps", [5, 25])
@pytest.mark.parametrize("way", [1, -1], ids=["nearing", "receding"])
def test_a_vehicle_hidden_by_a_bridge_keeps_its_id_in_perspective(fps, way):
    def scene(t):
        scale = 1 / (50 - way * 8 * (t - 4))
        return {"car": behind([0.3 + 3 * scale, 14 * scale, 0.3 + 5.5 * scale, 17 * scale], 0.27, 0.4, axis=1)}

    assert 1.8 < sum(scene(t)["car"] is None for t in np.arange(0, 8, 0.1)) / 10 < 2.5
    assert follow(scene, 8, fps, jitter=0.0005)[0] == {"car": {0}}


@pytest.mark.parametrize(
    "other", [lambda t: car(0.15 * t, 0.72), lambda t: car(1.3 - 0.15 * t)], ids=["in another lane", "the other way"]
)
def test_a_hidden_vehicle_does_not_give_its_id_to_another(other):
    ids, _ = follow(lambda t: {"car": car(0.15 * t)} if t < 2 else {"other": other(t) if t > 4 else None}, 5)
    assert each_kept_its_own(ids)


@pytest.mark.parametrize("dropped", [lambda t: 2 < t < 4, lambda t: t * 7 % 1 < 0.6], ids=["two seconds", "most"])
def test_vehicles_in_a_row_keep_their_ids_when_frames_are_dropped(dropped):
    ids, _ = follow(lambda t: None if dropped(t) else {n: car(0.1 * t + 0.2 * n) for n in range(3)}, 4.8)
    assert each_kept_its_own(ids)


@pytest.mark.parametrize("fps", [5, 25])
@pytest.mark.parametrize("merged", [False, True], ids=["cut short by them", "in one box with them"])
def test_a_parked_car_keeps_its_id_while_others_pass_in_front(fps, merged):
    def scene(t):
        x = t % 8 / 7 - 0.1 if t > 8 else -1
        passing, parked = car(x, 0.52), behind(car(0.45), x, x + 0.1)
        if merged and abs(x - 0.45) < 0.05:
            return {"both": [min(x, 0.45), 0.5, max(x, 0.45) + 0.1, 0.62]}
        return {f"passing {t // 8}": passing, "parked": parked}

    ids, _ = follow(scene, 32, fps)
    ids.pop("both", None)
    assert len(ids) == 4
    assert each_kept_its_own(ids)


def test_a_car_parked_for_hours_is_one_vehicle_though_a_truck_hides_it_and_the_detector_blinks():
    def scene(t):
        truck = [0.35, 0.35, 0.65, 0.65] if 3000 < t < 3900 else None
        return {"truck": truck, "parked": None if truck or t % 600 > 560 else car(0.45)}

    ids, _ = follow(scene, 2 * 3600, fps=0.5)
    assert each_kept_its_own(ids)


def test_a_parked_car_that_is_gone_from_plain_view_ends_within_a_minute():
    assert follow(lambda t: {"parked": car(0.45)} if t < 100 else {}, 162, fps=2)[1] == {0: False}


@pytest.mark.parametrize("fps", [5, 25])
def test_a_queue_of_overlapping_jittering_boxes_keeps_its_ids_as_it_stops_and_goes(fps):
    def scene(t):
        return {n: car(0.45, 0.3 - 0.065 * n + 0.1 * min(t, 2) + 0.1 * max(t - 10 - 0.7 * n, 0)) for n in range(5)}

    assert each_kept_its_own(follow(scene, 15, fps, jitter=0.004)[0])


@pytest.mark.parametrize("fps", [5, 15, 60])
@pytest.mark.parametrize("seed", range(3))
def test_the_simulators_vehicles_keep_their_ids_at_any_frame_rate(seed, fps):
    road = RoadScene(seed, width=160, height=90)

    def scene(t):
        return {v.id: list(np.divide(v.box_px, (160, 90) * 2)) for v in road.vehicles(t) if v.visible > 0.3}

    ids, _ = follow(scene, 5, fps)
    assert len(ids) > 5
    assert each_kept_its_own(ids)


def test_a_box_that_lives_a_few_frames_is_never_confirmed():
    assert follow(lambda t: {"ghost": car(0.5)} if t < 0.15 else {}, 1)[0] == {}


def test_a_cab_inside_its_truck_is_no_second_vehicle():
    assert follow(lambda t: {"truck": car(0.1 * t, size=0.3), "cab": car(0.1 * t, 0.65)}, 2)[0] == {"truck": {0}}


def test_a_truck_around_its_tracked_cab_is_no_second_vehicle():
    def scene(t):
        return {"cab": car(0.1 * t, 0.55, 0.15)} | ({"truck": car(0.1 * t, size=0.22)} if t > 1 else {})

    assert follow(scene, 2)[0] == {"cab": {0}}


@pytest.mark.parametrize("fps", [5, 25])
@pytest.mark.parametrize(
    ("speed", "length", "gap", "y", "vehicles"),
    [
        pytest.param(0.3, 0.3, lambda t: 0, 0.5, 1, id="a trailer"),
        pytest.param(0.3, 0.3, lambda t: 0.08, 0.5, 2, id="a bus close behind"),
        pytest.param(0.3, 0.3, lambda t: 0.04 * max(t - 1.5, 0), 0.5, 2, id="a bus that falls back"),
        pytest.param(0.3, 0.3, lambda t: 0, 0.54, 2, id="a bus in the next lane"),
        pytest.param(0.3, 0.1, lambda t: 0, 0.5, 2, id="two of a size"),
        pytest.param(0.06, 0.3, lambda t: 0, 0.5, 2, id="a crawling queue"),
    ],
)
def test_a_cab_and_its_trailer_seen_from_the_side_are_one_vehicle(fps, speed, length, gap, y, vehicles):
    def scene(t):
        x = speed * t - 0.1
        return {"cab": car(x), "behind": [x - gap(t) - length, y - 0.02, x - gap(t), y + 0.1]}

    assert len(set.union(*follow(scene, 1.5 / speed, fps)[0].values())) == vehicles


def test_nothing_is_kept_of_vehicles_that_are_gone():
    tracker, sizes = Tracker(), []
    for number in range(3000):
        boxes = np.array([car(number % 20 / 22, 0.2), car(0.5, 0.7)])
        tracker.update(Detections(boxes, np.full(2, 0.8)), number, number / 5)
        if number % 100 == 99:
            sizes.append(len(pickle.dumps(tracker)))
    assert max(sizes) < 1.05 * sizes[0]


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
