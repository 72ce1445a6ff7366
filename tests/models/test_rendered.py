from collections import defaultdict
from itertools import combinations, product

import cv2
import numpy as np
import pytest

from dave_models.rendered.bodies import PAINTS, SHAPES
from dave_models.rendered.junction import ARMS, JunctionScene
from dave_models.rendered.scene import RoadScene

STEP_SECONDS = 0.1


@pytest.fixture(scope="module", params=range(6))
def scene(request):
    return RoadScene(request.param, width=640, height=360)


@pytest.fixture(scope="module")
def frames(scene):
    return [scene.vehicles(step * STEP_SECONDS) for step in range(300)]


@pytest.fixture(scope="module")
def tracks(frames):
    """The vehicles seen from entry to exit."""
    by_id = defaultdict(list)
    for frame in frames:
        for vehicle in frame:
            by_id[vehicle.id].append(vehicle)
    cut_short = {vehicle.id for vehicle in frames[0] + frames[-1]}
    return [track for number, track in by_id.items() if number not in cut_short]


@pytest.mark.parametrize("seconds", [-5.0, 0.0, 1.8e9])
@pytest.mark.parametrize("kind", [RoadScene, JunctionScene])
def test_a_moment_depends_only_on_seed_and_time(kind, seconds):
    fresh, used = (kind(1, width=320, height=180) for _ in range(2))
    used.render(77.0)[:] = 0
    assert fresh.vehicles(seconds) == used.vehicles(seconds) != []
    assert np.array_equal(fresh.render(seconds), used.render(seconds))


def test_the_demo_seeds_show_every_pose_type_and_color():
    scenes = [RoadScene(seed, width=320, height=180) for seed in range(3)]
    seen = [vehicle for scene in scenes for seconds in range(0, 120, 2) for vehicle in scene.vehicles(seconds)]
    assert {vehicle.pose for vehicle in seen} == {"front", "rear", "side", "front_side", "rear_side"}
    assert {vehicle.type for vehicle in seen} == set(SHAPES)
    assert {vehicle.color for vehicle in seen} == set(PAINTS)


def test_a_few_vehicles_are_in_view_for_a_few_seconds_each(frames, tracks):
    assert all(2 <= len(frame) <= 8 for frame in frames)
    assert all(3 <= len(track) * STEP_SECONDS <= 6.5 for track in tracks)


def test_vehicles_enter_and_leave_across_the_edges(tracks):
    assert all(track[0].visible < 0.4 and track[-1].visible < 0.4 for track in tracks)


def test_vehicles_move_at_their_stated_speed(tracks):
    for track in tracks:
        steps_m = np.linalg.norm(np.diff([vehicle.position_m for vehicle in track], axis=0), axis=1)
        assert steps_m / STEP_SECONDS * 3.6 == pytest.approx(track[0].speed_kmh)


def test_vehicles_never_collide(frames):
    for frame in frames:
        for a, b in combinations(frame, 2):
            across, along = np.abs(np.subtract(a.position_m, b.position_m))
            first, second = SHAPES[a.type], SHAPES[b.type]
            assert across > (first.width_m + second.width_m) / 2 or along > (first.length_m + second.length_m) / 2


def test_a_box_holds_the_projected_position_and_the_painted_vehicle(scene):
    pictures = [scene.render(seconds) for seconds in range(7)]
    assert (pictures[0].shape, pictures[0].dtype) == ((360, 640, 3), np.uint8)
    for seconds in range(6):
        for vehicle in scene.vehicles(seconds):
            if vehicle.visible == 1:
                x1, y1, x2, y2 = vehicle.box_px
                x, y = scene.project(vehicle.position_m)
                assert x1 < x < x2
                assert y1 < y < y2
                assert max(x2 - x1, y2 - y1) >= 20
                changed = (pictures[seconds] != pictures[seconds + 1]).any(axis=2)
                assert changed[int(y1) : int(y2), int(x1) : int(x2)].mean() > 0.4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RoadScene(-1), "seed"),
        (lambda: RoadScene(0, width=0), "width"),
        (lambda: RoadScene(0, width=64, height=36).render(float("nan")), "finite"),
        (lambda: RoadScene(0, width=64, height=36).project([1, 2, 3]), "shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_at_the_junction_vehicles_take_every_way_that_they_say_at_their_speed_and_keep_apart():
    scene, places = JunctionScene(0, width=320, height=180), defaultdict(list)
    for seconds in np.arange(-6, 44, 0.2):
        vehicles = scene.vehicles(seconds)
        assert all(np.hypot(*np.subtract(a.position_m, b.position_m)) > 3.4 for a, b in combinations(vehicles, 2))
        for vehicle in vehicles:
            places[vehicle.id, vehicle.speed_kmh].append(vehicle.position_m)
    outlines, taken = {arm: scene.arm_m(arm).astype(np.float32) for arm in ARMS}, set()
    for (number, speed_kmh), path in places.items():
        if 0 <= number < 20:
            arms = [arm for place in path for arm in ARMS if cv2.pointPolygonTest(outlines[arm], place, False) > 0]
            assert (arms[0], arms[-1]) == scene.movement(number)
            assert np.hypot(*np.diff(path, axis=0).T) / 0.2 * 3.6 == pytest.approx(speed_kmh, rel=0.01)
            taken.add(scene.movement(number))
    assert taken == set(product(ARMS, ARMS))
