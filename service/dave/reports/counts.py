"""Making a report."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dave.reports.coverage import Coverage, without
from dave.reports.figures import Timeline
from dave.reports.series import Station, series_of
from dave.reports.sheet import Kinds, Place, Sheet, check_size
from dave.schema.counts import LOOKS, PLACE_FILTERS, PLACES, CountError, CountQuery, Counts, Measure
from dave.schema.intervals import Interval
from dave.schema.rules import Roster, Rules
from dave.store.archive import Archive, Site, Span, open_archive
from dave.store.database import Database
from dave.store.tallies import Series, Tallies

MOST_DAYS = 3660
_RULES_FOR = {"crossings": "lines", "movements": "legs", "visits": "zones", "stops": "zones with max_stop_seconds"}


def count(
    database: Database,
    query: CountQuery,
    rules: Rules | None = None,
    *,
    progress: Callable[[float], None] | None = None,
) -> Counts:
    """With `rules`, the stored paths are recounted. Each field that is set there replaces the camera's own.

    `progress` hears now and then what share of a large recount is done.
    """
    with open_archive(database) as archive:
        return Request(database, archive, query, rules, progress).answer()


def _listing(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + (" and more" if len(names) > 20 else "") if names else "none"


def _chosen(sites: dict[str, Site], query: CountQuery) -> dict[str, Site]:
    if unknown := [camera for camera in query.camera if camera not in sites]:
        raise CountError(f"there is no camera {unknown[0]!r}; there are: {_listing(list(sites))}")
    labels = {tuple(pair.split("=", 1)) for pair in query.label}
    return {
        camera: site
        for camera, site in sites.items()
        if camera in (query.camera or sites) and labels <= site.origin.labels.items()
    }


def _timeline(query: CountQuery, spans: list[Span]) -> Timeline | None:
    """An end that the query leaves open is that of the records, widened to a whole interval."""
    (since, until), interval = query.period, Interval.parse(query.interval)
    if not spans and None in (since, until):
        return None
    first = min(span.since for span in spans) if since is None else since
    last = max(max(span.until for span in spans) if until is None else until, first + 0.001)
    if last - first > MOST_DAYS * 86400:
        raise CountError(f"a report spans {MOST_DAYS} days at most; set since and until")
    check_size(interval.about(last - first))
    edges = interval.edges(first, last, query.clock)
    edges[0], edges[-1] = edges[0] if since is None else since, edges[-1] if until is None else last
    return Timeline(edges, query.clock, with_end=until is None)


class Request:
    def __init__(
        self,
        database: Database,
        archive: Archive,
        query: CountQuery,
        rules: Rules | None,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self._database, self._archive, self._query, self._progress = database, archive, query, progress
        self._sites = _chosen(archive.sites(), query)
        self.recounts = query.recount or rules is not None
        self._rules = self._rules_to_recount(rules) if self.recounts else {}
        spans = {camera: archive.spans(camera, *query.period) for camera in self._sites}
        self.timeline = _timeline(query, [span for own in spans.values() for span in own])
        self._thinned: list[str] = []
        self.stations = {
            camera: self._station(camera, own)
            for camera, own in spans.items()
            if own or query.camera or self._sites[camera].camera  # One that is long gone is no outage.
        }
        self.measure = self._meant(rules)
        self._by = query.by or ["camera", *PLACES[self.measure]]

    def _meant(self, given: Rules | None) -> Measure:
        """The likeliest measure that there are rules for. Those sent along say most about it."""
        measures = self._query.measures
        sent = [each for each in measures if given and PLACES[each] and series_of(each, given.roster)]
        if not sent and self._query.by and "vehicles" in measures:  # Added up over lines, one could count twice.
            return "vehicles"
        return (sent or [each for each in measures if self._has_rules(each)] or measures)[0]

    def _rules_to_recount(self, given: Rules | None) -> dict[str, Rules]:
        changes = {name: getattr(given, name) for name in given.model_fields_set} if given else {}
        if changes and len(self._sites) > 1:
            raise CountError(f"rules fit one camera's picture; choose the camera: {_listing(list(self._sites))}")
        return {camera: (site.camera or Rules()).model_copy(update=changes) for camera, site in self._sites.items()}

    def _station(self, camera: str, spans: list[Span]) -> Station:
        if self.recounts:
            if lost := self._archive.losses(camera, *self._query.period):
                self._thinned.append(camera)
            return Station(camera, Coverage(without(spans, lost), roster := self._rules[camera].roster), roster)
        if registered := self._sites[camera].camera:
            return Station(camera, Coverage(spans), registered.roster)
        return Station(camera, Coverage(spans), Roster.model_validate_json(self._archive.last_roster(camera)))

    def answer(self) -> Counts:
        sheet = self._sheet(self.timeline) if self.timeline else None
        items, summary, total = sheet.rows() if sheet else ([], [], None)
        return Counts(
            of=self.measure,
            by=self._by,
            tz=str(self._query.clock),
            recounted=self.recounts,
            items=items,
            next=None,
            summary=summary,
            total=total,
            notes=list(self._notes(sheet.doubtful if sheet else 0)),
        )

    def _sheet(self, timeline: Timeline) -> Sheet:
        self.fill(tallies := self._archive.tallies(self.measure, *timeline.period), *timeline.period)
        places = self.places(tallies)
        sheet = Sheet(measure := self.measure, self._by, timeline, Kinds(self._query, self._by, tallies.looks))
        check_size(len(places) * len(timeline))
        for place, own in places.items():
            sources = [(self.stations[series.camera], series) for series in own]
            elapsed = [station.elapsed(measure, series, sheet.times) for station, series in sources]
            parts = (part for station, series in sources for part in station.marks(measure, series, tallies))
            present = (part for station, series in sources for part in station.already_present(series, tallies))
            sheet.add(place, parts, present if measure == "visits" else (), np.mean(elapsed, axis=0))
        return sheet

    def fill(self, tallies: Tallies, since: float, until: float) -> None:
        # Every vehicle has a movement, but on a camera that never had legs it says nothing.
        ruled_only = self.recounts or self.measure == "movements"
        cameras = [camera for camera, each in self.stations.items() if each.series(self.measure) or not ruled_only]
        if self.recounts:
            from dave.reports.recount import Recount, recount  # It loads OpenCV, which other reports do without.

            jobs = [Recount(camera, since, until, self._rules[camera], self.measure) for camera in cameras]
            for camera, traffic in recount(self._database, jobs, progress=self._progress):
                tallies.include(camera, traffic)
        else:
            tallies.include_recorded(cameras)

    def places(self, tallies: Tallies) -> dict[Place, list[Series]]:
        """The series that the filters accept, gathered as `by` says."""
        listed = [series for station in self.stations.values() for series in station.series(self.measure)]
        found = sorted(each._replace(way="") if self.measure == "visits" else each for each in tallies.series)
        fields = {series: self.stations[series.camera].fields(self.measure, series) for series in (*listed, *found)}
        for name in PLACE_FILTERS:
            if wanted := getattr(self._query, name):
                names = {
                    series: {own[name], series.way if name == "direction" else own[name]}
                    for series, own in fields.items()
                }
                known = sorted(set().union(*names.values()))
                if unknown := [value for value in wanted if value not in known]:
                    raise CountError(f"there is no {name} {unknown[0]!r}; there are: {_listing(known)}")
                fields = {series: own for series, own in fields.items() if names[series].intersection(wanted)}
        places = defaultdict(list)
        for series, own in fields.items():
            places[tuple((name, value) for name, value in own.items() if name in self._by)].append(series)
        return places

    def _has_rules(self, measure: Measure) -> bool:
        return any(station.series(measure) for station in self.stations.values())

    def _notes(self, doubtful: int) -> Iterator[str]:
        if not self.stations and (self.timeline or self._query.label):
            yield "No camera matches."
        elif not self.timeline:
            yield "Nothing was analysed."
        elif not self._has_rules(self.measure):
            yield f"No camera here has {_RULES_FOR[self.measure]}."
        elif self.measure == "vehicles" and not self._query.of and self._has_rules("crossings"):
            yield "These are the vehicles anywhere in the picture. For those that crossed a line, add line to `by`."
        if doubtful:
            filtered = " or ".join(name for name in LOOKS if getattr(self._query, name))
            yield f"{doubtful:,} more of unknown {filtered} might match, and are left out."
        for camera in self._thinned:
            yield f"Vehicles of camera {camera} have been deleted and cannot be recounted; their time is not covered."
        for camera, station in self.stations.items():
            if self._sites[camera].origin.simulated:
                yield f"Camera {camera} is simulated."
            if seconds := station.coverage.overlap_seconds:
                yield f"Camera {camera} was analysed twice for {seconds:.0f} s; there, only the newer run counts."
