"""Frozen, black and moved pictures, and all that must not be taken for them. Frames come once a second."""

from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest
from tests.rig.footage import ROAD

from dave.video.frames import Frame
from dave.video.sight import Sight
from dave.video.source import open_source
from dave.video.view import Memory, View
from dave_models.planes import Planes

NOISE = np.random.default_rng(0).normal(0, 1.5, (7, 180, 320, 1)).astype(np.float32)
MINUTES = 200


@cache
def blocks(seed):
    """Stands for buildings, which the rendered road lacks."""
    tiles = np.random.default_rng(seed).integers(0, 255, (15 - 4 * seed, 23 - 6 * seed, 3), np.uint8)
    return cv2.resize(tiles, (320, 180), interpolation=cv2.INTER_NEAREST)


@cache
def road(second):
    picture = cv2.resize(ROAD.render(second % 12), (320, 180), interpolation=cv2.INTER_AREA)
    picture[:, :70] = blocks(0)[:, :70]
    return picture


def live(picture, second):
    return cv2.convertScaleAbs(picture + NOISE[second % 7])


def bus(second, stay=150):
    """It slides over all the picture in five seconds, waits, and drives on."""
    edge = min(second, 5) * 64 if second < stay else 320 + (second - stay) * 64
    side, picture = np.roll(cv2.transpose(blocks(1)).repeat(2, 1)[:180, :320], edge, 1), road(second).copy()
    picture[:, max(edge - 320, 0) : edge] = side[:, max(edge - 320, 0) : edge]
    return picture


def changes(*scenes, sight=None, keyframes=2):
    """Each scene is its seconds and its picture at each. Returns each change of fault: when, which, and since when."""
    sight, seen = sight or Sight(), [(0, None)]
    pictures = (scene(second) for seconds, scene in scenes for second in range(seconds))
    for time, picture in enumerate(pictures):
        planes = picture if isinstance(picture, Planes) else Planes.from_bgr(picture)
        sight.see(Frame(time, time, planes, keyframe=time % keyframes == 0))
        if (trouble := sight.trouble or (None,))[0] != seen[-1][1]:
            seen.append((time, *trouble))
    return seen[1:]


def traffic(second):
    return live(road(second), second)


def knocked(second):
    return np.roll(traffic(second), (8, 20), (0, 1))


@pytest.mark.parametrize(
    ("fault", "scene", "within"),
    [
        ("frozen", lambda _: traffic(3), 22),
        ("frozen", lambda second: cv2.putText(traffic(3), str(second), (9, 30), 0, 0.3, (255,) * 3), 22),
        ("black", lambda second: live(np.full((180, 320, 3), 9), second).astype(np.uint8), 10),
        ("black", lambda _: cv2.putText(np.full((180, 320, 3), 128, np.uint8), "NO VIDEO", (9, 15), 0, 0.5, 0), 10),
        ("moved", knocked, 15),
        ("moved", lambda second: live(blocks(2), second), 35),
    ],
    ids=["frozen", "frozen under a clock", "black", "blank", "knocked", "turned"],
)
def test_a_fault_is_noticed_dated_and_over_when_the_road_is_back(fault, scene, within):
    (noticed, found, since), (over, _) = changes((20, traffic), (50, scene), (20, traffic))
    assert (found, since) == (fault, pytest.approx(20, abs=2))
    assert noticed <= 20 + within
    assert 70 <= over <= (78 if fault == "moved" else 70)


@pytest.mark.parametrize(
    "scene",
    [
        lambda second: live(road(0), second),
        lambda second: live(road(second) * max(1 - second / 100, 0.08), second),
        lambda second: live(cv2.merge([255 - cv2.cvtColor(road(second), cv2.COLOR_BGR2GRAY)] * 3), second),
        lambda second: live(cv2.merge([blocks(2)[..., 0]] * 3), second),
        lambda second: cv2.circle(live(road(0) // 12, second), (second * 37 % 320, 120), 60, (255,) * 3, -1),
        lambda second: np.roll(traffic(second), second % 3 * 2, 0),
        lambda second: live(bus(second), second),
    ],
    ids=["a jam", "dusk", "infrared", "infrared that shows other things", "headlights", "wind", "a bus"],
)
def test_what_roads_do_is_no_fault(scene):
    assert changes((MINUTES, traffic), (MINUTES, scene), (40, traffic)) == []


def test_an_empty_road_may_repeat_exactly_between_keyframes():
    assert changes((MINUTES, lambda second: live(road(0), second // 60)), keyframes=60) == []


def test_a_distant_vehicle_shows_that_a_picture_without_noise_is_alive():
    def distant(second):
        return cv2.rectangle(road(0).copy(), (80 + second * 5, 90, 5, 4), (255,) * 3, -1)

    assert changes((45, distant)) == []
    (_, fault, _), (over, _) = changes((30, lambda _: road(0)), (15, distant))
    assert (fault, over < 38) == ("frozen", True)


def test_frames_that_nobody_had_time_for_are_no_freeze():
    sight = Sight()
    for second in range(60):
        (sight.see if second < 10 else sight.miss)(Frame(second, second, Planes.from_bgr(traffic(0))))
    sight.wait(60, None)
    assert sight.trouble is None


def test_a_bus_that_stood_there_at_first_is_not_taken_for_the_view():
    assert changes((40, lambda second: live(bus(second + 5, 35), second)), (2 * MINUTES, traffic)) == []


def test_a_view_that_stays_covered_is_a_fault_in_the_end():
    ((noticed, fault, _),) = changes((MINUTES, traffic), (MINUTES, lambda second: live(bus(second, 999), second)))
    assert (fault, noticed > MINUTES + 180) == ("moved", True)


def test_a_knock_is_noticed_across_a_restart():
    changes((20, traffic), sight=(before := Sight()))
    after = Sight(View(Memory.model_validate_json(before.view.memory().model_dump_json())))
    assert [fault for _, fault, _ in changes((20, knocked), sight=after)] == ["moved"]


def test_a_polled_picture_is_frozen_once_it_is_far_older_than_usual():
    sight = Sight()
    for number in range(5):
        sight.see(Frame(number, 60 * number, Planes.from_bgr(traffic(number)), keyframe=True))
    sight.wait(240 + 500, None)
    assert sight.trouble is None
    sight.wait(240 + 700, None)
    assert sight.trouble == ("frozen", 240)


def test_real_cameras_are_faulted_only_when_turned_away(shared):
    def hour(camera, name):
        with open_source(str(shared / "data" / "video" / "london-24h" / f"{camera}-{name}h.mp4")) as source:
            pictures = [frame.picture for frame in islice(source, 0, 126, 25)]
        return 40, lambda second: pictures[second % len(pictures)]

    assert changes(*(hour("09747", name) for name in ("02", "12", "16", "19", "08")), keyframes=5) == []
    assert [each[1] for each in changes(*(hour("06710", name) for name in ("22", "12", "19")))] == ["moved", None]
