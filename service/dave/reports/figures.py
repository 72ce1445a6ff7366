"""The numbers of one group of marks, interval by interval."""

from collections.abc import Callable
from datetime import datetime, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dave.reports.coverage import Seconds
from dave.schema.counts import Measure
from dave.store.tallies import Marks

Columns = dict[str, list[Any]]
Integers = NDArray[np.integer[Any]]

SPEED_STEP_KMH = 5
_QUARTER_SECONDS = 900
_FULL_COVERAGE = 0.95
"""Under this, an outage would pass for a lull, and the peak hour gets no factor."""


class Timeline:
    """Consecutive intervals. All edges but the first and the last are on whole minutes."""

    def __init__(self, edges: list[float], zone: tzinfo, *, with_end: bool = False) -> None:
        """`with_end` gives the last interval its closing moment too, which may be that of the last frame."""
        self.edges, self.zone = np.array(edges), zone
        self._range_ms = round(edges[0] * 1000), round(edges[-1] * 1000) + with_end
        self.labels = [self.label(edge) for edge in edges]
        self._first_minute = int(edges[0] // 60)
        minutes = [self._first_minute, *(round(edge / 60) for edge in edges[1:-1]), int(edges[-1] // 60) + 1]
        self._by_minute = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(minutes))

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def period(self) -> tuple[float, float]:
        return float(self.edges[0]), float(self.edges[-1])

    def label(self, time: float) -> str:
        return datetime.fromtimestamp(round(time, 3), self.zone).isoformat()

    def within(self, marks: Marks) -> Marks:
        since, until = self._range_ms
        if marks.ms.min(initial=since) >= since and marks.ms.max(initial=since - 1) < until:
            return marks
        return marks[(marks.ms >= since) & (marks.ms < until)]

    def index(self, marks: Marks) -> Integers:
        """The interval of each mark, which must be `within`."""
        return self._by_minute.take(marks.ms // 60_000 - self._first_minute)


def _column(values: Seconds, digits: int) -> list[float | None]:
    """Null for what is not a number."""
    return list(np.where(np.isnan(values), np.array(None), values.round(digits)).tolist())


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> Seconds:
    return np.asarray(above / np.where(below > 0, below, np.nan))


def spread(measure: Measure, index: Integers, tenths: Integers, intervals: int) -> Columns:
    """The count in each interval, and what the marks' values were like. One sort serves for all of it."""
    bits = (int(tenths.max(initial=0)) + 1).bit_length()
    kind: type[np.signedinteger[Any]] = np.int32 if (intervals + 1) << bits < 2**31 else np.int64
    keys = np.zeros(len(tenths) + 1, kind)  # The last is where the ranks of an empty last interval point.
    ranked = np.add(np.asarray(index, kind) << bits, tenths, out=keys[:-1])
    ranked.sort()
    # A mark without a value has -1, and so comes just before the others of its interval.
    bases = np.arange(intervals + 1, dtype=kind) << bits
    starts, valued = np.searchsorted(ranked, bases - 1), np.searchsorted(ranked, bases[:-1])
    values = np.bitwise_and(keys, (1 << bits) - 1, out=keys)
    sums = np.add.reduceat(values, np.column_stack([valued, starts[1:]]).ravel(), dtype=np.int64)[::2]
    return _named(measure, np.diff(starts), starts[1:] - valued, sums, lambda ranks: values[valued + ranks])


class Histogram:
    """How often each value came, for summaries: it adds up over series, and needs no sort."""

    def __init__(self) -> None:
        self._tenths, self._counts = [np.zeros(0, int)], [np.zeros(0, int)]

    def add(self, tenths: Integers) -> None:
        if tenths.max(initial=0) < len(tenths):
            counts = np.bincount(np.add(tenths, 1, dtype=int))
            self._tenths.append(np.flatnonzero(counts) - 1)
            self._counts.append(counts[counts > 0])
        else:  # Few marks, or visits of days: there would be more bins than values.
            self._tenths.append(tenths)
            self._counts.append(np.ones(len(tenths), int))

    def merge(self, other: "Histogram") -> None:
        self._tenths += other._tenths
        self._counts += other._counts

    def speeds(self) -> list[int]:
        """How many there are in each step of `SPEED_STEP_KMH`, from 0."""
        tenths, counts = np.concatenate(self._tenths), np.concatenate(self._counts)
        steps = np.bincount(tenths[tenths >= 0] // (10 * SPEED_STEP_KMH), counts[tenths >= 0])
        return list(steps.astype(int).tolist())

    def spread(self, measure: Measure) -> Columns:
        """As `spread` gives for a single interval."""
        tenths, counts = np.concatenate(self._tenths), np.concatenate(self._counts)
        order = np.argsort(tenths)[np.count_nonzero(tenths < 0) :]
        values, ends = np.append(tenths[order], 0), np.cumsum(counts[order])
        totals = np.array([[counts.sum()], [counts[order].sum()], [tenths[order] @ counts[order]]])
        return _named(
            measure, totals[0], totals[1], totals[2], lambda ranks: values[np.searchsorted(ends, ranks, "right")]
        )


def _named(
    measure: Measure, counts: Integers, measured: Integers, sums: Integers, ranking: Callable[[Integers], Integers]
) -> Columns:
    """`ranking` gives each interval's value of a rank, from 0."""

    def percentile(share: float) -> list[float | None]:
        """Between the two nearest ranks, as spreadsheets and NumPy do it."""
        rank = share * np.maximum(measured - 1, 0)
        low, high = ranking(np.floor(rank).astype(int)), ranking(np.ceil(rank).astype(int))
        return _column(np.where(measured > 0, low + (high - low) * (rank % 1), np.nan) / 10, 1)

    columns: Columns = {"count": counts.tolist()}
    mean = _column(_ratio(sums, measured) / 10, 1)
    if measure == "visits":
        columns |= {"mean_dwell_seconds": mean, "max_dwell_seconds": percentile(1)}
    elif measure != "stops":
        columns |= {"speeds": measured.tolist(), "mean_speed_kmh": mean, "p85_speed_kmh": percentile(0.85)}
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
    known = np.where((analysed > 0) | (most > 0), most, np.array(None)).tolist()
    return {"mean_occupancy": _column(mean, 2), "max_occupancy": known}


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
