import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.video.reception import Reception


@given(st.floats(1, 60), st.floats(1, 60), st.integers(0, 9))
def test_frames_are_given_at_max_fps_or_the_camera_s_rate_despite_jitter(max_fps, fps, seed):
    reception, chance = Reception(max_fps), random.Random(seed)
    given = sum(reception.admit((n + chance.uniform(-0.05, 0.05)) / fps) for n in range(600))
    assert given == pytest.approx(600 * min(max_fps / fps, 1), rel=0.03, abs=2)


def test_a_jump_backwards_holds_up_no_frame():
    reception = Reception(max_fps=5)
    assert [reception.admit(seconds) for seconds in (100, 100.04, 3, 3.04, 3.2)] == [True, False, True, False, True]
