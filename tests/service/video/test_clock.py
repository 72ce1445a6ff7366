from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.video.clock import FileClock, StreamClock

timestamps = st.none() | st.floats(-1e6, 1e6)


@given(st.lists(st.tuples(timestamps, st.floats(-50, 50))))
def test_time_rises_whatever_the_timestamps_and_the_clock_do(frames):
    stream, file = StreamClock(), FileClock(25)
    assert all(a < b for a, b in pairwise(stream.time(stamp, 1.8e9 + arrival) for stamp, arrival in frames))
    assert all(a < b for a, b in pairwise(file.offset(stamp) for stamp, _ in frames))


def test_frames_that_arrive_in_bursts_keep_their_spacing():
    clock = StreamClock()
    times = [clock.time(n / 25, 100 + n // 5 / 5) for n in range(100)]
    assert [b - a for a, b in pairwise(times)] == pytest.approx([0.04] * 99, rel=0.021)


def test_a_jump_in_the_timestamps_is_not_followed():
    clock = StreamClock()
    assert [clock.time(*frame) for frame in [(0, 100), (9000, 100.04), (5, 100.08)]] == pytest.approx(
        [100, 100.04, 100.08]
    )


def test_a_drifting_camera_stays_on_the_clock():
    clock = StreamClock()
    assert [clock.time(n * 1.001, n) for n in range(10_000)][-1] == pytest.approx(9999, abs=0.01)
