from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.video.clock import FileClock, Playout, StreamClock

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


@pytest.mark.parametrize("real_step", [0.02, 0.08])
def test_timestamps_at_the_wrong_rate_give_true_speeds_after_some_seconds(real_step):
    clock = StreamClock()
    times = [clock.time(n / 25, n * real_step) for n in range(round(20 / real_step))]
    assert times[-1] - times[-51] == pytest.approx(50 * real_step, rel=0.03)


@pytest.mark.parametrize("stall_seconds", [1, 3, 7])
def test_a_stall_in_the_network_is_not_taken_for_a_wrong_rate(stall_seconds):
    clock = StreamClock()
    times = [clock.time(n / 25, n / 25 if n < 250 else max(n / 25, 10 + stall_seconds)) for n in range(750)]
    assert [b - a for a, b in pairwise(times)] == pytest.approx([0.04] * 749, rel=0.03)


def test_segments_are_played_at_their_own_pace_and_a_fast_camera_builds_no_delay():
    playout = Playout(2)
    delays = [playout.due(n / 10, now := n // 20 * 2 / 1.001) - now for n in range(100_000)]
    assert delays[:20] == pytest.approx([delays[0] + n / 10 for n in range(20)])
    assert max(delays) < 7
