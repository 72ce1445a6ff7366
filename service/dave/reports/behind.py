"""The vehicles behind a number in a report.

Tallies say when each was counted, but not who it was. So a page's times are taken from them, and the vehicles that
were in view then are counted once more, by the report's own code.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dave.reports.counts import Request
from dave.reports.sheet import Kinds
from dave.schema.base import utc
from dave.schema.counts import CountError
from dave.schema.rules import Rules
from dave.schema.search import CountedQuery, CountedVehicle, CountedVehicles
from dave.store.archive import open_archive
from dave.store.database import Database
from dave.store.tallies import Marks, Roll, Series, Tallies


def _counting(
    request: Request, query: CountedQuery, series: list[Series], tallies: Tallies
) -> Iterator[tuple[str, Marks]]:
    """The marks that the report would add up, each part with its camera."""
    kinds = Kinds(query, [], tallies.looks)
    owned = np.array(tallies.owners, int).reshape(-1, 2)[:, 1] if isinstance(tallies, Roll) else None
    for each in series:
        for part in request.stations[each.camera].marks(request.measure, each, tallies):
            for _, marks in kinds.split(request.timeline.within(part) if request.timeline else part):
                yield each.camera, marks[_at_speed(query, marks.tenths if owned is None else owned[marks.tenths])]


def _at_speed(query: CountedQuery, tenths: NDArray[np.int32]) -> NDArray[np.bool_] | slice:
    if query.min_speed_kmh is None and query.max_speed_kmh is None:
        return slice(None)
    most = np.inf if query.max_speed_kmh is None else 10 * query.max_speed_kmh
    return (tenths >= 10 * (query.min_speed_kmh or 0)) & (tenths < most)


def vehicles_behind(database: Database, query: CountedQuery, rules: Rules | None = None) -> CountedVehicles:
    """Oldest first. Those of one millisecond are never split between pages."""
    with open_archive(database) as archive:
        request = Request(database, archive, query, rules)
        if request.measure in ("visits", "stops") and (query.min_speed_kmh, query.max_speed_kmh) != (None, None):
            raise CountError(f"{request.measure} have no speeds")
        if not request.timeline:
            return CountedVehicles(of=request.measure, count=0, items=[], missing=0, next=None)
        period = request.timeline.period
        roll = archive.roll(request.measure, *period)
        request.fill(tallies := roll if request.recounts else archive.tallies(request.measure, *period), *period)
        series = [each for own in request.places(tallies).values() for each in own]
        counted = list(_counting(request, query, series, tallies))
        times = Marks.joined([marks for _, marks in counted]).ms
        after = -1 if query.after is None else query.after
        ahead = times[times > after]
        last = int(np.partition(ahead, at := min(query.limit, len(ahead)) - 1)[at]) if len(ahead) else after

        def on_page(marks: Marks) -> Marks:
            return marks[(marks.ms > after) & (marks.ms <= last)]

        if not request.recounts:
            moments = {(camera, ms / 1000) for camera, marks in counted for ms in on_page(marks).ms.tolist()}
            roll.include_vehicles(archive.in_view_at(moments))
            counted = list(_counting(request, query, series, roll))
        page = on_page(Marks.joined([marks for _, marks in counted]))
        named = sorted(
            (ms, roll.owners[owner][0]) for ms, owner in zip(page.ms.tolist(), page.tenths.tolist(), strict=True)
        )
        found = archive.vehicles({seq for _, seq in named})
    items = [CountedVehicle(time=utc(ms / 1000), vehicle=found[seq]) for ms, seq in named if seq in found]
    return CountedVehicles(
        of=request.measure,
        count=len(times),
        items=items,
        missing=int((ahead <= last).sum()) - len(items),
        next=last if (ahead > last).any() else None,
    )
