"""Laying out a report: a row for every group and interval, empty ones too."""

from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from dave.reports.coverage import Seconds
from dave.reports.figures import Columns, Integers, Quarters, Timeline, coverage, occupancy, spread
from dave.schema.counts import LOOKS, CountError, CountQuery, Measure
from dave.store.tallies import Look, Marks
from dave_models.labels import UNKNOWN

MOST_ROWS = 500_000

Place = tuple[tuple[str, str], ...]
"""The fields that name a group's camera and rule."""
Row = dict[str, Any]


def check_size(rows: float) -> None:
    if rows > MOST_ROWS:
        raise CountError(
            f"the report would have over {MOST_ROWS:,} rows; set since and until, or choose a longer interval "
            "or fewer groups"
        )


class Kinds:
    """Filters marks by their vehicles' attributes, and splits them by those that `by` names."""

    def __init__(self, query: CountQuery, by: list[str], looks: dict[Look, int]) -> None:
        self._all_alike = not any(name in by or getattr(query, name) for name in LOOKS)
        kinds: dict[Look, int] = {}
        self._numbers = np.zeros(len(looks) + 1, np.uint16)  # 0 is for what the filters refuse.
        for look, number in looks.items():
            values = dict(zip(LOOKS, look, strict=True))
            if all(value in (getattr(query, name) or [value]) for name, value in values.items()):
                kind = tuple(value for name, value in values.items() if name in by)
                self._numbers[number] = kinds.setdefault(kind, len(kinds) + 1)
        self._kinds = list(kinds)

    def split(self, marks: Marks) -> dict[Look, Marks]:
        if self._all_alike:
            return {(): marks}
        numbers = self._numbers.take(marks.look)
        ends = np.bincount(numbers, minlength=len(self._kinds) + 1).cumsum().tolist()
        marks = marks[np.argsort(numbers, kind="stable")]
        return {
            kind: marks[first:last]
            for kind, first, last in zip(self._kinds, ends, ends[1:], strict=False)
            if last > first
        }


class _Figures(NamedTuple):
    columns: Columns
    summary: Row


class Sheet:
    def __init__(self, measure: Measure, by: list[str], timeline: Timeline) -> None:
        self._measure, self._by, self._timeline, self._quarters = measure, by, timeline, Quarters(timeline)
        self.times = np.concatenate([timeline.edges, self._quarters.edges])
        """For which `add` needs the seconds analysed so far."""
        self._places: dict[Place, tuple[dict[Look, _Figures], Seconds]] = {}
        self._kinds: set[Look] = set()
        self._all_quarters = self._quarters.count(nothing := Marks.joined([]))
        self._all_tenths, self._all_visits = [nothing.tenths], [nothing]

    def relevant(self, marks: Marks) -> Marks:
        """A visit that began earlier is not counted, but it still occupies its zone."""
        if self._measure != "visits":
            return self._timeline.within(marks)
        since_ms, until_ms = self._timeline.edges[[0, -1]] * 1000
        return marks[(marks.ms + 100.0 * marks.tenths >= since_ms) & (marks.ms < until_ms)]

    def add(self, place: Place, groups: dict[Look, Marks], elapsed: Seconds) -> None:
        self._kinds |= groups.keys()
        check_size((len(self._places) + 1) * len(self._kinds) * len(self._timeline))
        self._places[place] = {kind: self._figures(marks, elapsed) for kind, marks in groups.items()}, elapsed

    def _figures(self, marks: Marks, elapsed: Seconds) -> _Figures:
        timeline, is_visits = self._timeline, self._measure == "visits"
        begun = timeline.within(marks) if is_visits else marks
        analysed, quarters = np.diff(elapsed[: len(timeline.edges)]), self._quarters.count(begun)
        columns = self._columns(timeline.index(begun), begun.tenths, marks, timeline.edges, analysed)
        self._all_quarters += quarters
        self._all_tenths.append(begun.tenths)
        self._all_visits += [marks] * is_visits
        return _Figures(columns, self._summary(begun.tenths, marks, quarters, elapsed))

    def _columns(self, index: Integers, tenths: Integers, marks: Marks, edges: Seconds, analysed: Seconds) -> Columns:
        figures = spread(self._measure, index, tenths, len(analysed))
        columns = {"count": figures["count"]} | coverage(analysed, edges) | figures
        return columns | (occupancy(marks, edges, analysed) if self._measure == "visits" else {})

    def _summary(self, tenths: Integers, marks: Marks, quarters: Integers, elapsed: Seconds) -> Row:
        last = len(self._timeline)
        index, edges = np.zeros(len(tenths), np.int32), self._timeline.edges[[0, last]]
        columns = self._columns(index, tenths, marks, edges, np.diff(elapsed[[0, last]]))
        return {name: value for name, (value,) in columns.items()} | self._quarters.peak_hour(
            quarters, elapsed[last + 1 :]
        )

    def rows(self) -> tuple[list[Row], list[Row], Row | None]:
        """Those of the intervals, one for each group, and one for all."""
        if not self._places:
            return [], [], None
        labels, look_fields = self._timeline.labels, [name for name in LOOKS if name in self._by]
        items: list[Row] = []
        summary, whole = [], {"start": labels[0], "end": labels[-1]}
        for place, (groups, elapsed) in self._places.items():
            for kind in sorted(self._kinds) or [(UNKNOWN,) * len(look_fields)]:
                figures = groups.get(kind) or self._figures(Marks.joined([]), elapsed)
                fields = dict(place) | dict(zip(look_fields, kind, strict=True))
                fields = {name: fields[name] for name in self._by}
                names = ["start", "end", *fields, *figures.columns]
                cells = zip(labels, labels[1:], *map(repeat, fields.values()), *figures.columns.values(), strict=False)
                items += map(dict, map(zip, repeat(names), cells))
                summary.append(whole | fields | figures.summary)
        elapsed = np.mean([elapsed for _, elapsed in self._places.values()], axis=0)
        total = self._summary(
            np.concatenate(self._all_tenths), Marks.joined(self._all_visits), self._all_quarters, elapsed
        )
        return items, summary, whole | total
