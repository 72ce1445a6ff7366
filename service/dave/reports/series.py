"""One camera's part in a report: its series, what they are called, and when each was being counted."""

from itertools import product

from dave.reports.coverage import Coverage, Seconds
from dave.schema.counts import PLACES, Measure
from dave.schema.geometry import DIRECTIONS
from dave.schema.rules import UNASSIGNED, Roster
from dave.store.tallies import Series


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

    def elapsed(self, measure: Measure, series: Series, times: Seconds) -> Seconds:
        """The seconds for which the series had been counted at each of `times`."""
        return self.coverage.elapsed(times, lambda roster: series[1:] in series_of(measure, roster))
