"""The numbers of one group of marks, interval by interval."""

from datetime import datetime, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dave.reports.coverage import Seconds
from dave.schema.counts import Measure
from dave.store.tallies import Marks

Columns = dict[str, list[Any]]
Integers = NDArray[np.integer[Any]]

_QUARTER_SECONDS = 900
_FULL_COVERAGE = 0.95
"""Under this, an outage would pass for a lull, and the peak hour gets no factor."""


class Timeline:
    """Consecutive intervals. All edges but the first and the last are on whole minutes."""

    def __init__(self, edges: list[float], zone: tzinfo) -> None:
        self.edges, self.zone = np.array(edges), zone
        self.labels = [self.label(edge) for edge in edges]
        self._first_minute = int(edges[0] // 60)
        minutes = [self._first_minute, *(round(edge / 60) for edge in edges[1:-1]), int(edges[-1] // 60) + 1]
        self._by_minute = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(minutes))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def label(self, time: float) -> str:
        return datetime.fromtimestamp(round(time, 3), self.zone).isoformat()

    def within(self, marks: Marks) -> Marks:
        inside = (marks.ms >= round(self.edges[0] * 1000)) & (marks.ms < round(self.edges[-1] * 1000))
        return marks if inside.all() else marks[inside]

    def index(self, marks: Marks) -> Integers:
        """The interval of each mark, which must be `within`."""
        if len(self) == 1:
            return np.zeros(len(marks.ms), np.int32)
        return self._by_minute.take(marks.ms // 60_000 - self._first_minute)


def _column(values: Seconds, digits: int) -> list[float | None]:
    """Null for what is not a number."""
    return [value if value == value else None for value in values.round(digits).tolist()]


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> Seconds:
    return np.asarray(above / np.where(below > 0, below, np.nan))


def spread(measure: Measure, index: Integers, tenths: Integers, intervals: int) -> Columns:
    """The count in each interval, and what the marks' values were like. One sort serves for all of it."""
    bits = int(tenths.max(initial=0) + 1).bit_length()
    kind: type[np.signedinteger[Any]] = np.int32 if (intervals + 1) << bits < 2**31 else np.int64
    keys = index.astype(kind)
    keys <<= bits
    keys += tenths
    keys.sort()
    # A mark without a value has -1, and so comes just before the others of its interval.
    bases = np.arange(intervals + 1, dtype=kind) << bits
    starts, valued = np.searchsorted(keys, bases - 1), np.searchsorted(keys, bases[:-1])
    measured, values = starts[1:] - valued, np.append(keys & ((1 << bits) - 1), kind(0))
    mean = _ratio(np.add.reduceat(values, np.column_stack([valued, starts[1:]]).ravel(), dtype=np.int64)[::2], measured)

    def percentile(share: float) -> Seconds:
        """Between the two nearest ranks, as spreadsheets and NumPy do it."""
        rank = valued + share * np.maximum(measured - 1, 0)
        low, high = values[np.floor(rank).astype(int)], values[np.ceil(rank).astype(int)]
        return np.where(measured > 0, low + (high - low) * (rank % 1), np.nan)

    columns: Columns = {"count": np.diff(starts).tolist()}
    if measure == "visits":
        columns |= {"mean_dwell_seconds": _column(mean / 10, 1), "max_dwell_seconds": _column(percentile(1) / 10, 1)}
    elif measure != "stops":
        columns["speeds"] = measured.tolist()
        columns |= {"mean_speed_kmh": _column(mean / 10, 1), "p85_speed_kmh": _column(percentile(0.85) / 10, 1)}
    return columns


def occupancy(visits: Marks, edges: Seconds, analysed: Seconds) -> Columns:
    """The vehicles in a zone at a time: the mean over what was analysed, and the most."""
    starts, ends = (
        np.sort(visits.ms) / 1000 - edges[0],
        np.sort(visits.ms + 100 * visits.tenths.astype(int)) / 1000 - edges[0],
    )
    edges = edges - edges[0]

    def seconds_since(times: Seconds) -> Seconds:
        passed = np.searchsorted(times, edges)
        return np.asarray(passed * edges - np.append(0, np.cumsum(times))[passed])

    def present(times: Seconds) -> Integers:
        return np.searchsorted(starts, times, "right") - np.searchsorted(ends, times, "right")

    most, entries = present(edges[:-1]), starts[(starts >= 0) & (starts < edges[-1])]
    np.maximum.at(most, np.searchsorted(edges, entries, "right") - 1, np.maximum(present(entries), 1))
    mean = _ratio(np.diff(seconds_since(starts) - seconds_since(ends)).clip(0), analysed)
    return {"mean_occupancy": _column(mean, 2), "max_occupancy": most.tolist()}


def coverage(analysed: Seconds, edges: Seconds) -> Columns:
    return {"coverage": _column(analysed / np.diff(edges), 4)}


class Quarters:
    """The whole quarter hours of a timeline, which are the same in every time zone."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        first, last = (timeline.edges[[0, -1]] / _QUARTER_SECONDS).tolist()
        self._origin = int(np.ceil(first)) - 1
        self.edges: Seconds = np.arange(self._origin + 1, np.floor(last) + 1) * _QUARTER_SECONDS

    def count(self, marks: Marks) -> Integers:
        """`marks` must be within the timeline."""
        quarters = marks.ms // (1000 * _QUARTER_SECONDS)
        quarters -= self._origin
        return np.bincount(quarters, minlength=len(self.edges) + 1)[1 : len(self.edges)]

    def peak_hour(self, counts: Integers, elapsed: Seconds) -> dict[str, Any]:
        """The busiest four in a row. The factor is their count over four times that of the busiest among them."""
        if len(counts) < 4 or not counts.any():
            return dict.fromkeys(("peak_start", "peak_count", "peak_factor", "peak_coverage"))
        hours, covered = np.convolve(counts, [1] * 4, "valid"), ((elapsed[4:] - elapsed[:-4]) / 3600).round(4)
        at = int(np.argmax(hours + covered / 2))  # Of equal hours, the one best analysed.
        factor = round(float(hours[at] / (4 * counts[at : at + 4].max())), 3)
        return {
            "peak_start": self._timeline.label(self.edges[at]),
            "peak_count": int(hours[at]),
            "peak_factor": factor if covered[at] >= _FULL_COVERAGE else None,
            "peak_coverage": float(covered[at]),
        }
