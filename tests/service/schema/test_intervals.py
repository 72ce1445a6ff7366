from datetime import datetime
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.schema.intervals import Interval, time_zone


@pytest.mark.parametrize(
    ("texts", "length"),
    [
        (["15m", "15 min", " 15 Minutes", "PT15M"], 15),
        (["1h", "hour", "60m", "Hourly"], 60),
        (["day", "1d", "24h", "P1D"], 1440),
        (["week", "7d"], "week"),
        (["month", "1mo", "P1M"], "month"),
    ],
)
def test_spellings(texts, length):
    assert {Interval.parse(text).length for text in texts} == {length}


@pytest.mark.parametrize(
    ("text", "reason"), [("7m", "divide a day"), ("0m", "divide"), ("15", "such as"), ("P5M", "such as")]
)
def test_an_interval_that_is_unclear_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        Interval.parse(text)


@pytest.mark.parametrize(
    ("text", "hours"),
    [("utc", 0), ("america/new york", -5), ("+05:45", 5.75), (" 02:00", 2), ("UTC-3", -3), ("Asia/Kolkata", 5.5)],
)
def test_time_zones(text, hours):
    assert datetime(2026, 1, 1, tzinfo=time_zone(text)).utcoffset().total_seconds() == hours * 3600


@pytest.mark.parametrize(
    ("zone", "day", "interval", "hours"),
    [
        ("Europe/Berlin", (3, 29), "day", [23]),
        ("Europe/Berlin", (10, 25), "day", [25]),
        ("Europe/Berlin", (3, 29), "1h", [1] * 23),
        ("Europe/Berlin", (10, 25), "15m", [0.25] * 100),
        ("Europe/Berlin", (10, 25), "6h", [7, 6, 6, 6]),
        ("America/Santiago", (9, 6), "1h", [1] * 23),
        ("America/Santiago", (4, 4), "1h", [1] * 25),
        ("Asia/Kathmandu", (5, 1), "12h", [12, 12]),
        ("Europe/Berlin", (3, 29), "week", [167]),
        ("Europe/Berlin", (10, 25), "month", [745]),
    ],
)
def test_intervals_follow_the_clock_on_the_wall(zone, day, interval, hours):
    since, until = (datetime(2026, day[0], day[1] + more, tzinfo=time_zone(zone)).timestamp() for more in (0, 1))
    edges = Interval.parse(interval).edges(since, until, time_zone(zone))
    assert [(end - start) / 3600 for start, end in pairwise(edges)] == hours


@given(
    st.sampled_from(["Europe/London", "Australia/Lord_Howe", "America/Havana", "America/Santiago", "Africa/Cairo"]),
    st.sampled_from(["15m", "45m", "1h", "2h", "day", "week", "month"]),
    st.floats(1.767e9, 1.8e9),
    st.floats(1, 40 * 86400),
)
def test_intervals_cover_the_time_without_gap_or_waste(zone, interval, since, seconds):
    edges = Interval.parse(interval).edges(since, since + seconds, time_zone(zone))
    assert edges[0] <= since < edges[1]
    assert edges[-2] < since + seconds <= edges[-1]
    assert all(start < end and end % 60 == 0 for start, end in pairwise(edges))
