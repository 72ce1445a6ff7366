from datetime import UTC

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.reports.figures import Histogram, Quarters, Timeline, occupancy, spread
from dave.store.tallies import Marks


def marks(seconds, tenths=0):
    return Marks(np.array(seconds, int) * 1000, np.zeros(len(seconds)), np.zeros(len(seconds), int) + tenths)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 12) | st.integers(-1, 2**31 - 1)), max_size=60))
def test_means_and_percentiles_are_numpys(pairs):
    index, tenths = np.array(pairs, np.int32).reshape(-1, 2).T
    columns = spread("crossings", index, tenths, 4)
    for at in range(4):
        own, histogram = tenths[index == at], Histogram()
        histogram.add(own[:20])
        histogram.add(own[20:])
        speeds = own[own >= 0] / 10
        figures = [speeds.mean(), np.percentile(speeds, 85)] if len(speeds) else [None, None]
        expected = pytest.approx([len(own), len(speeds), *figures], abs=0.0501)
        assert [column[at] for column in columns.values()] == expected
        assert [column[0] for column in histogram.spread("crossings").values()] == expected


@given(st.lists(st.tuples(st.integers(-50, 130), st.integers(1, 200)), max_size=12))
def test_occupancy_is_what_a_look_each_second_shows(visits):
    starts, seconds = np.array(visits, int).reshape(-1, 2).T
    present = np.array([((starts <= now) & (now < starts + seconds)).sum() for now in range(120)]).reshape(2, 60)
    columns = occupancy(marks(starts, 10 * seconds), np.array([0.0, 60, 120]), np.array([60, 60]))
    assert columns["mean_occupancy"] == pytest.approx(present.mean(1), abs=0.0051)
    assert columns["max_occupancy"] == present.max(1).tolist()


@pytest.mark.parametrize(("analysed", "factor"), [(900, 0.8), (600, None)])
def test_the_peak_hour_is_the_busiest_four_quarters_and_has_no_factor_after_an_outage(analysed, factor):
    quarters = Quarters(Timeline([300, 7500], UTC))
    counts = quarters.count(
        marks(np.repeat(np.arange(9) * 900 + 299 + np.eye(9)[0], [99, 1, 30, 40, 50, 40, 2, 3, 99]))
    )
    peak = quarters.peak_hour(counts, np.arange(8) * analysed)
    assert list(peak.values())[:3] == ["1970-01-01T00:30:00+00:00", 160, factor]
