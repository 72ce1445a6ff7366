import time
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.video.bursts import gather_bursts, group
from dave.video.errors import SourceError
from dave.video.frames import Frame
from dave.video.writer import write_video
from dave_models.planes import Planes

PICTURE = Planes.from_bgr(np.zeros((2, 2, 3), np.uint8))


@given(st.lists(st.floats(0.01, 2), min_size=1, max_size=200), st.floats(0.6, 10))
def test_a_burst_is_up_to_three_neighbours_at_any_frame_rate(steps, every):
    frames = [Frame(number, seconds, PICTURE) for number, seconds in enumerate(accumulate(steps))]
    bursts = list(group(frames, every))
    assert bursts[0][0] is frames[0]
    for burst in bursts:
        assert 1 <= len(burst) <= 3
        assert all(0.19 <= b.time - a.time <= 0.55 for a, b in pairwise(burst))
    assert all(every - 0.011 <= b[0].time - a[0].time <= max(every, 1.1) + 2 for a, b in pairwise(bursts))
    assert frames[-1].time - bursts[-1][0].time <= max(every, 1.65)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("count", [5, 60])
def test_bursts_are_spread_over_a_file_whether_it_seeks_or_reads(tmp_path, name, count):
    """Each frame's brightness tells its time."""
    frames = ((tick / 5, np.full((32, 32, 3), tick // 5, np.uint8)) for tick in range(5 * 200))
    write_video(tmp_path / name, frames, 5)
    bursts = list(gather_bursts(str(tmp_path / name), watch_seconds=0, count=count))
    shown = [burst.pictures[0].to_bgr().mean() for burst in bursts]
    assert count * 0.8 <= len(bursts) <= count
    assert all(b - a > 0 for a, b in pairwise(shown))
    assert shown[-1] > 140
    assert {len(burst.pictures) for burst in bursts[:-1]} == {3}


def test_a_camera_is_watched_through_an_outage_but_must_answer_at_first(rtsp, clip):
    url = rtsp.url("public/bursts")
    with pytest.raises(SourceError, match="no stream at this path"):
        next(gather_bursts(url, watch_seconds=60))
    bursts = gather_bursts(url, watch_seconds=60)
    with rtsp.camera(clip, "public/bursts"):
        assert next(bursts).progress < 1
    time.sleep(0.2)
    with rtsp.camera(clip, "public/bursts"):
        resumed = time.time()
        assert next((burst for burst in bursts if burst.time > resumed), None)
        bursts.close()
