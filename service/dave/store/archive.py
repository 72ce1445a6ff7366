"""What reports read of the past: the cameras there have been, when each was analysed, and its vehicles' paths."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, Double, Text, bindparam, cast, func, select

from dave.schema.camera import Camera, Origin
from dave.schema.counts import LOOKS, Measure
from dave.schema.entries import ExitReason
from dave.schema.event import StoredVehicle
from dave.schema.geometry import PathPoint
from dave.store.cameras import select_cameras
from dave.store.database import Database
from dave.store.dialects import as_json
from dave.store.history import select_vehicles
from dave.store.paging import BRIEF_SECONDS, VEHICLES, Log, pieces, stretches
from dave.store.tables import losses, paths, runs, spans, vehicles
from dave.store.tallies import Look, Roll, Tallies

_SLACK_SECONDS = 0.01
_TIME = bindparam("time", type_=Double)
_BRIEFLY_IN_VIEW = select(vehicles.c.seq).where(
    vehicles.c.camera == bindparam("camera"),
    vehicles.c.last_seen.between(_TIME - _SLACK_SECONDS, _TIME + BRIEF_SECONDS + _SLACK_SECONDS),
    vehicles.c.first_seen <= _TIME + _SLACK_SECONDS,
)
_as_point = partial(tuple.__new__, PathPoint)  # Half the time of the constructor, over millions of points.


@dataclass(frozen=True)
class Site:
    """A camera that is registered, or that has records."""

    origin: Origin
    camera: Camera | None


class Span(NamedTuple):
    epoch: int
    since: float
    until: float
    roster: str
    """As JSON."""


class Loss(NamedTuple):
    """Vehicles that this run saw in that time have been deleted."""

    epoch: int
    since: float
    until: float


class Trip(NamedTuple):
    seq: int
    epoch: int
    look: Look
    first_seen: float
    last_seen: float
    arrived: bool
    exit_reason: ExitReason | None
    path: list[PathPoint]


class Archive:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def sites(self) -> dict[str, Site]:
        newest = select(func.max(runs.c.epoch)).group_by(runs.c.camera)
        origins = map(
            Origin.model_validate, self._connection.scalars(select(runs.c.origin).where(runs.c.epoch.in_(newest)))
        )
        sites = {origin.camera: Site(origin, None) for origin in origins}
        sites |= {each.camera.id: Site(each.camera.origin, each.camera) for each in select_cameras(self._connection)}
        return dict(sorted(sites.items()))

    def spans(self, camera: str, since: float | None, until: float | None) -> list[Span]:
        """Those that reach into that time, oldest run first."""
        query = select(*spans.c[*Span._fields]).where(
            spans.c.epoch.in_(select(runs.c.epoch).where(runs.c.camera == camera))
        )
        if since is not None:
            query = query.where(spans.c.until > since)
        if until is not None:
            query = query.where(spans.c.since < until)
        return [Span(*row) for row in self._connection.execute(query.order_by(spans.c.epoch, spans.c.until))]

    def losses(self, camera: str, since: float | None, until: float | None) -> list[Loss]:
        own = losses.c.epoch.in_(select(runs.c.epoch).where(runs.c.camera == camera))
        query = select(losses).where(own, *Log(losses, losses.c.since, losses.c.until).during(since, until))
        return [Loss(*row) for row in self._connection.execute(query.order_by(losses.c.since))]

    def in_view_at(self, moments: Collection[tuple[str, float]]) -> set[int]:
        """The `seq` of the vehicles that one of those cameras had in view at its time, and perhaps of a few more."""
        found, times = set[int](), [time for _, time in moments]
        for camera, time in moments:
            found.update(self._connection.scalars(_BRIEFLY_IN_VIEW, {"camera": camera, "time": time}))
        # That index goes by when they left, so those that stayed for long are looked for apart.
        stayed = select(*vehicles.c["seq", "camera", "first_seen", "last_seen"]).where(
            vehicles.c.last_seen - vehicles.c.first_seen > BRIEF_SECONDS
        )
        ahead = (
            stretches(self._connection, VEHICLES, min(times) - _SLACK_SECONDS, max(times) + _SLACK_SECONDS, stays=True)
            if times
            else []
        )
        for place in pieces(vehicles.c.seq, ahead):
            for seq, own, first, last in self._connection.execute(stayed.where(place)).all():
                if any(
                    camera == own and first - _SLACK_SECONDS <= time <= last + _SLACK_SECONDS
                    for camera, time in moments
                ):
                    found.add(seq)
        return found

    def vehicles(self, seqs: Collection[int]) -> dict[int, StoredVehicle]:
        return select_vehicles(self._connection, seqs)

    def last_roster(self, camera: str) -> str:
        query = select(spans.c.roster).join(runs, runs.c.epoch == spans.c.epoch).where(runs.c.camera == camera)
        newest = query.order_by(runs.c.epoch.desc(), spans.c.until.desc()).limit(1)
        return str(self._connection.scalar(newest) or "{}")

    def tallies(self, measure: Measure, since: float, until: float) -> Tallies:
        return Tallies(self._connection, measure, since, until)

    def roll(self, measure: Measure, since: float, until: float) -> Roll:
        return Roll(self._connection, measure, since, until)

    def count_trips(self, camera: str, since: float, until: float) -> int:
        return self._connection.scalar(select(func.count()).where(*_in_view(camera, since, until))) or 0

    def trips(self, camera: str, since: float, until: float, part: int = 0, parts: int = 1) -> Iterator[Trip]:
        """The vehicles that were in view at any moment of that time, or one of so many equal parts of them."""
        body = as_json(vehicles.c.body)
        joined = select(func.aggregate_strings(cast(paths.c.points, Text), ",")).where(paths.c.vehicle == vehicles.c.id)
        query = select(
            *vehicles.c["seq", "epoch", "first_seen", "last_seen", *LOOKS],
            body["already_present"].as_boolean(),
            body["exit_reason"].as_string(),
            joined.scalar_subquery(),
        ).where(*_in_view(camera, since, until), vehicles.c.seq % parts == part)
        rows = self._connection.execute(query.execution_options(yield_per=1000))
        for seq, epoch, first_seen, last_seen, *look, already_present, exit_reason, text in rows:
            if path := list(map(_as_point, chain.from_iterable(sorted(from_json(f"[{text or ''}]"))))):
                yield Trip(seq, epoch, tuple(look), first_seen, last_seen, not already_present, exit_reason, path)


def _in_view(camera: str, since: float, until: float) -> list[ColumnElement[bool]]:
    return [vehicles.c.camera == camera, vehicles.c.last_seen >= since, vehicles.c.first_seen <= until]


@contextmanager
def open_archive(database: Database) -> Iterator[Archive]:
    with database.read() as connection:
        yield Archive(connection)
