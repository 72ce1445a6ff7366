"""Finding a page of vehicles or events quickly, whether the filter matches nearly all of them or none."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, groupby
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Row, Select, Table, exists, select

from dave.schema.filters import EventFilter, EventQuery, StoredFilter, VehicleFilter, VehicleQuery
from dave.store.facets import Conditions, conditions
from dave.store.rows import head, put
from dave.store.tables import events, extents, facets, vehicles

BLOCK = 1024
"""Values of `seq` that share a row of `extents`. A change needs a migration."""
BRIEF_SECONDS = 600
_STAYS_SECONDS = BRIEF_SECONDS, 6 * 3600
_SHORT = 100
_NEARBY, _FURTHEST = BLOCK, 6 * BLOCK
"""Rows that are simply read before the index of facets is asked; and more, if at that rate they will fill the page."""


@dataclass(frozen=True, eq=False)
class Log:
    """A table in the order of `seq`, whose rows last from `first` to `last`."""

    table: Table
    first: Column[float]
    last: Column[float]

    def during(self, since: float | None, until: float | None) -> Conditions:
        return [*([] if since is None else [self.last >= since]), *([] if until is None else [self.first < until])]


VEHICLES = Log(vehicles, vehicles.c.first_seen, vehicles.c.last_seen)
EVENTS = Log(events, events.c.time, events.c.time)


def period(wanted: VehicleFilter) -> tuple[float | None, float | None]:
    return wanted.since.timestamp() if wanted.since else None, wanted.until.timestamp() if wanted.until else None


def note_extents(connection: Connection, log: Log, rows: Iterable[dict[str, Any]]) -> None:
    """For rows that have just been written.

    A block has a part for each day, as an old recording may be read beside a live camera, and parts for long stays,
    so that one parked car does not have its whole block read for days.
    """
    parts = defaultdict(list)
    for row in rows:
        since, until = row[log.first.name], row[log.last.name]
        part = 3 * int(since // 86400) + bisect_left(_STAYS_SECONDS, until - since)
        parts[row["seq"] // BLOCK, part].append((row["seq"], since, until))
    found = []
    for (block, part), own in parts.items():
        seqs, firsts, lasts = zip(*own, strict=True)
        ends = {"low": min(seqs), "high": max(seqs), "since": min(firsts), "until": max(lasts)}
        found.append({"log": log.table.name, "block": block, "part": part, **ends})
    put(connection, extents, found, least="low since", greatest="high until")


def stretches(
    connection: Connection,
    log: Log,
    since: float | None,
    until: float | None,
    within: range = range(1, 2**62),
    *,
    stays: bool = False,
) -> list[range]:
    """Those of `seq`, in order, outside which no row touches that time. With `stays`, no row that is not brief."""
    if since is None and until is None:
        return [within] if within else []
    query = select(extents.c.low, extents.c.high).where(
        extents.c.log == log.table.name,
        extents.c.block.between(within.start // BLOCK, (within.stop - 1) // BLOCK),
        *Log(extents, extents.c.since, extents.c.until).during(since, until),
    )
    if stays:
        query = query.where(extents.c.part % 3 > 0)
    ends: list[list[int]] = []
    for low, high in connection.execute(query.order_by(extents.c.low)).all():
        if ends and low <= ends[-1][1] + 1:
            ends[-1][1] = max(ends[-1][1], high)
        else:
            ends.append([low, high])
    return [stretch for low, high in ends if (stretch := range(max(low, within.start), min(high + 1, within.stop)))]


def _between(seq: Column[int], one: int, other: int) -> ColumnElement[bool]:
    return seq.between(min(one, other), max(one, other))


def pieces(seq: Column[int], ahead: Iterable[range]) -> Iterator[ColumnElement[bool]]:
    """A condition for each long stretch, and one for many short ones together, in their order."""
    for short, run in groupby(ahead, lambda stretch: len(stretch) <= _SHORT):
        if short:
            values = list(chain.from_iterable(run))
            yield from (seq.in_(values[at : at + BLOCK]) for at in range(0, len(values), BLOCK))
        else:
            yield from (_between(seq, stretch[0], stretch[-1]) for stretch in run)


def _split(ahead: list[range], count: int) -> tuple[list[range], list[range]]:
    """The first so many values, and the others."""
    ends = accumulate(map(len, ahead), initial=0)
    cuts = [(stretch, max(count - before, 0)) for stretch, before in zip(ahead, ends, strict=False)]
    return [part for each, cut in cuts if (part := each[:cut])], [part for each, cut in cuts if (part := each[cut:])]


def _passes(
    seq: Column[int], ahead: list[range], filled: Callable[[], float]
) -> Iterator[tuple[ColumnElement[bool], bool]]:
    """Where to look for a filter on facets, and whether to go by their index. `filled` is the page's share so far."""
    near, ahead = _split(ahead, _NEARBY)
    yield from ((piece, False) for piece in pieces(seq, near))
    if filled() * _FURTHEST >= _NEARBY:
        near, ahead = _split(ahead, _FURTHEST)
        yield from ((piece, False) for piece in pieces(seq, near))
    if ahead:
        yield _between(seq, ahead[0][0], ahead[-1][-1]), True


def _named(wanted: StoredFilter | EventFilter) -> ColumnElement[bool] | None:
    """A condition that few rows meet, and that has an index of its own."""
    if isinstance(wanted, EventFilter):
        return events.c.vehicle.in_(wanted.vehicle) if wanted.vehicle else None
    return vehicles.c.kept == wanted.kept if wanted.kept else None


def find_page(
    connection: Connection,
    columns: Select[*tuple[Any, ...]],
    query: VehicleQuery | EventQuery,
    *,
    doubtful: bool = False,
) -> tuple[Sequence[Row[*tuple[Any, ...]]], int | None]:
    """The rows, and the next page's `after`. `columns` must include `seq`."""
    log = EVENTS if isinstance(query, EventQuery) else VEHICLES
    seq, facet, oldest = log.table.c.seq, log.table.c.facet, query.order == "oldest"
    faceted, plain = conditions(query, doubtful=doubtful), log.during(*period(query))
    if isinstance(query, VehicleQuery) and query.kept is False:
        plain.append(vehicles.c.kept.is_not(True))
    one_by_one = [exists().where(facets.c.id == facet, *faceted)] if faceted else []
    within = range(1, head(connection, log.table) + 1)
    if query.after is not None:
        within = within[query.after :] if oldest else within[: max(query.after - 1, 0)]
    # Sorting by an expression keeps a database from walking the whole table in order, in the hope of an early end.
    sort, walk = (seq + 0, seq) if oldest else ((seq + 0).desc(), seq.desc())
    rows: list[Row[*tuple[Any, ...]]] = []
    if (named := _named(query)) is not None:
        statement = columns.where(named, (seq + 0).between(within.start, within.stop - 1), *plain, *one_by_one)
        rows.extend(connection.execute(statement.order_by(sort).limit(query.limit + 1)) if within else [])
    else:
        ahead = stretches(connection, log, *period(query), within)
        ahead = ahead if oldest else [each[::-1] for each in ahead[::-1]]
        plainly = ((piece, False) for piece in pieces(seq, ahead))
        for place, by_facet in _passes(seq, ahead, lambda: len(rows) / query.limit) if faceted else plainly:
            bounds, room = (place, *plain), query.limit + 1 - len(rows)
            if by_facet:
                # SQLite leaves each facet as soon as its rows are too far back, but only if it is told the plain order.
                sqlite = connection.dialect.name == "sqlite"
                passing = select(facets.c.id).where(*conditions(query, doubtful=doubtful, hopping=sqlite))
                best = select(seq).where(facet.in_(passing), *bounds).correlate(None)
                best = best.order_by(walk if sqlite else sort).limit(room)
                rows.extend(connection.execute(columns.where(seq.in_(best)).order_by(sort)))
            else:
                rows.extend(connection.execute(columns.where(*bounds, *one_by_one).order_by(walk).limit(room)))
            if len(rows) > query.limit:
                break
    return rows[: query.limit], rows[-2].seq if len(rows) > query.limit else None
