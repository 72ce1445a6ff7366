"""One camera's part in a report: its series, what they are called, and when each was being counted."""

import math
from collections.abc import Callable, Iterator
from itertools import product

from dave.reports.coverage import Coverage, Seconds
from dave.rules.marks import ALREADY_PRESENT
from dave.schema.counts import PLACES, Measure
from dave.schema.geometry import DIRECTIONS
from dave.schema.rules import UNASSIGNED, Roster
from dave.store.tallies import Marks, Series, Tallies

_TURNED = math.radians(120)
"""A line that has been turned by more than this has swapped its directions."""


def series_of(measure: Measure, roster: Roster) -> list[tuple[str, str]]:
    """The name and way of every series that the rules give."""
    legs = [*roster.legs, UNASSIGNED] if roster.legs else []
    names, ways = {
        "crossings": (roster.lines, DIRECTIONS),
        "movements": (legs, legs),
        "visits": (roster.zones, [""]),
        "stops": (roster.stop_zones, [""]),
        "vehicles": ([""], [""]),
    }[measure]
    return list(product(names, ways))


def _bearing(roster: Roster, line: str) -> float:
    (x1, y1), (x2, y2) = roster.ends[line]
    return math.atan2(y2 - y1, x2 - x1)


class Station:
    def __init__(self, camera: str, coverage: Coverage, latest: Roster) -> None:
        self.camera, self.coverage = camera, coverage
        self._rosters = [latest, *reversed(coverage.rosters)]

    def series(self, measure: Measure) -> list[Series]:
        """In the order in which the user listed the rules."""
        listed = dict.fromkeys(pair for roster in self._rosters for pair in series_of(measure, roster))
        return [Series(self.camera, *pair) for pair in listed]

    def fields(self, measure: Measure, series: Series) -> dict[str, str]:
        """As rows name the series. A direction goes by its newest name."""
        way = series.way
        if measure == "crossings":
            names = next((each.lines[series.name] for each in self._rosters if series.name in each.lines), DIRECTIONS)
            way = names[way == "backward"]
        return {"camera": self.camera, **dict(zip(PLACES[measure], (series.name, way), strict=False))}

    def marks(self, measure: Measure, series: Series, tallies: Tallies) -> Iterator[Marks]:
        """Those that count in the series."""
        if measure == "crossings" and any(self._is_turned(series.name, each) for each in self.coverage.rosters):
            opposite = series._replace(way=DIRECTIONS[series.way == "forward"])
            yield from self._read(series, tallies, lambda roster: not self._is_turned(series.name, roster))
            yield from self._read(opposite, tallies, lambda roster: self._is_turned(series.name, roster))
        elif measure == "movements" and series.name == series.way == UNASSIGNED:
            # Every vehicle is tallied with a movement, also from before there were legs.
            yield from self._read(series, tallies, lambda roster: bool(roster.legs))
        else:
            yield from self._read(series, tallies)

    def already_present(self, series: Series, tallies: Tallies) -> Iterator[Marks]:
        """The zone's visits that were going on when a run began."""
        return self._read(series._replace(way=ALREADY_PRESENT), tallies)

    def _read(
        self, series: Series, tallies: Tallies, accepted: Callable[[Roster], bool] = lambda _: True
    ) -> Iterator[Marks]:
        return (self.coverage.under(self.coverage.current(*part), accepted) for part in tallies.read(series))

    def _is_turned(self, line: str, roster: Roster) -> bool:
        """Whether the line then ran the other way than in its newest drawing."""
        if line not in roster.ends:
            return False
        newest = next(each for each in self._rosters if line in each.ends)
        return abs(math.remainder(_bearing(roster, line) - _bearing(newest, line), math.tau)) > _TURNED

    def elapsed(self, measure: Measure, series: Series, times: Seconds) -> Seconds:
        """The seconds for which the series had been counted at each of `times`."""
        return self.coverage.elapsed(times, lambda roster: series[1:] in series_of(measure, roster))
