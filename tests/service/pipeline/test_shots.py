import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.rig.footage import ROAD
from tests.rig.learners import futile

from dave.pipeline.learning import learn
from dave.pipeline.shots import Selection, Shot
from dave.schema.camera import Scope
from dave.video.bursts import gather_bursts
from dave_models.planes import Planes

# Equally bright, as a camera's exposure makes them. Nights have less traffic, so by likeness they would go first.
NIGHT, DAY = (np.linspace(60, 190, 64), 10), (np.linspace(190, 60, 64), 30)


def shot(number, look, brighter=0):
    scene, traffic = look
    thumbnail = scene + np.random.default_rng(number).integers(-traffic, traffic, 64) + brighter
    return Shot(number, 640, thumbnail.astype(np.uint8).tobytes(), ())


def seen(seconds, size=None, scope=None):
    picture = Planes.from_bgr(ROAD.render(seconds))
    return Shot.of(seconds, [picture.resized(*size) if size else picture], scope or Scope())


@given(st.lists(st.booleans(), max_size=60), st.integers(8, 24))
def test_it_stays_bounded_and_in_order_and_days_do_not_push_out_the_night(nights, limit):
    selection, mirror, nights = Selection(limit=limit), [], nights + [False] * 40
    for offered in (shot(number, NIGHT if night else DAY) for number, night in enumerate(nights)):
        dropped = selection.offer(offered)
        mirror = [each for each in (*mirror, offered) if each not in dropped]
    assert selection.shots == mirror
    assert len(mirror) == limit
    assert sum(nights[each.time] for each in mirror) >= min(sum(nights), limit // 4)


def test_the_older_of_the_two_most_alike_gives_way():
    shots = [shot(number, DAY) for number in range(4)]
    assert Selection(shots, limit=4).offer(shot(1, DAY, brighter=6)) == [shots[1]]


def test_the_same_moment_is_not_kept_twice_but_moving_traffic_is():
    selection = Selection([seen(1)])
    noisy = (ROAD.render(1) + np.random.default_rng(0).normal(0, 5, (360, 640, 3))).clip(0, 255).astype(np.uint8)
    assert selection.offer(Shot.of(9, [Planes.from_bgr(noisy)], Scope())) is None
    assert selection.offer(seen(1.6)) == []


@pytest.mark.parametrize(
    ("min_vehicle_px", "kept_px", "level_px"), [(None, 1280, None), (64, 1280, 640), (20, 2048, 2048)]
)
def test_the_learner_gets_the_first_level_that_the_camera_uses(tmp_path, models, min_vehicle_px, kept_px, level_px):
    def learner(shots, *arguments, scale, **options):
        assert shots[-1][0].shape[1] == kept_px
        assert [scale and round(scale * frames[0].shape[1]) for frames in shots] == [level_px] * 2
        return futile(shots[:1], *arguments)

    scope = Scope(min_vehicle_px=min_vehicle_px)
    shots = [seen(0, scope=scope), seen(1, (2560, 1440), scope)]  # The camera's resolution has been changed.
    assert learn(shots, models, scope, tmp_path, cpu_seconds=1, report=print, learner=learner).frames == 1


def test_a_real_night_outlasts_six_clips_by_day(shared):
    """This camera's pictures have the same mean brightness at every hour."""
    selection, night = Selection(limit=40), []
    for hour in (22, 2, 8, 10, 12, 14, 16, 17):
        for burst in gather_bursts(str(shared / f"data/video/london-24h/09800-{hour:02}h.mp4"), watch_seconds=0):
            selection.offer(Shot.of(burst.time, burst.pictures, Scope()))
        night = list(selection.shots) if hour == 2 else night
    assert len(set(night) & set(selection.shots)) >= 8
