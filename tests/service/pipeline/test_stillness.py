from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.pipeline.stillness import Lookout
from dave.schema.camera import Scope
from dave.video.frames import Frame
from dave_models.boxes import Detections
from dave_models.planes import Planes

FPS, WIDTH, HEIGHT = 30, 1280, 720
_GRAY = np.full((HEIGHT // 2, WIDTH // 2), 128, np.uint8)
_NOISE = np.random.default_rng(0).normal(0, 4, (HEIGHT + 50, WIDTH))


def road(number, car_at=None, contrast=25):
    """Noisy asphalt, and perhaps a dull car of the smallest size that is found."""
    luma = (90 + _NOISE[number * 7 % 50 :][:HEIGHT]).astype(np.uint8)
    if car_at is not None:
        luma[400:420, car_at : car_at + 32] += contrast
    return Frame(number, number / FPS, Planes(luma, _GRAY, _GRAY))


def searched(frames, scope=None, *, settled=True):
    """For each frame, the number of the one whose boxes it was given."""
    lookout, scope, given = Lookout(), scope or Scope(), []
    detector = SimpleNamespace(scale_for=lambda picture: 640 / picture.width)
    for frame in frames:
        own = Detections(np.zeros((1, 4)), np.array([frame.number]))
        given.append(int(lookout.look(detector, frame, scope, own).scores[0]))
        lookout.settled = settled
    return given


def test_an_empty_road_is_searched_about_twice_a_second():
    given = searched(map(road, range(3 * FPS)))
    assert len(set(given)) <= 9
    assert max(number - source for number, source in enumerate(given)) <= FPS / 2


@given(appears=st.integers(2, 25), left=st.integers(0, 1000), step=st.integers(2, 12))
def test_every_frame_with_a_moving_vehicle_is_searched(appears, left, step):
    frames = (road(n, left + step * (n - appears) if n >= appears else None) for n in range(appears + 6))
    assert searched(frames)[appears:] == list(range(appears, appears + 6))


def test_creeping_is_noticed_before_it_adds_up_to_two_pixels():
    places = [100 + number // 4 for number in range(2 * FPS)]
    given = searched(road(number, place) for number, place in enumerate(places))
    assert max(place - places[source] for place, source in zip(places, given, strict=True)) < 2


def test_reuse_comes_back_when_the_traffic_has_gone():
    given = searched(road(number, 5 * number if number < 40 else None) for number in range(100))
    assert len(set(given[60:])) <= 4


def test_what_moves_outside_the_region_changes_nothing():
    scope = Scope(region=[(0.7, 0.5), (1, 0.5), (1, 1), (0.7, 1)])
    assert len(set(searched((road(number, 5 * number) for number in range(12)), scope))) == 2


@pytest.mark.parametrize(("scope", "settled"), [(Scope(skip_unchanged=False), True), (Scope(), False)])
def test_nothing_is_reused_when_switched_off_or_while_a_track_awaits_confirmation(scope, settled):
    assert searched(map(road, range(10)), scope, settled=settled) == list(range(10))
