"""Facets: each combination of filterable values that has occurred. A vehicle or an event names its facet.

There are far fewer facets than rows. A filter is applied to them, and one index leads from the facets that pass to
their rows, so that a combination which matches little costs little. A facet's id is a digest of its values.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, and_, func, not_, or_, select

from dave.schema.camera import Origin
from dave.schema.counts import LOOKS
from dave.schema.event import Event, Vehicle
from dave.schema.filters import EventFilter, StoredFilter
from dave.store.rows import add_missing
from dave.store.tables import facets
from dave_models.labels import UNKNOWN, category_of

Conditions = list[ColumnElement[bool]]
OF_VEHICLES = facets.c.kind == ""


class Facet(NamedTuple):
    camera: str
    kind: str
    """Empty for a vehicle."""
    labels: str
    zones: str
    """All that a vehicle has been in."""
    pose: str | None
    color: str | None
    type: str | None
    category: str | None
    line: str | None = None
    direction: str | None = None
    direction_name: str | None = None
    zone: str | None = None

    @property
    def id(self) -> int:
        return int.from_bytes(hashlib.blake2b(json.dumps(self).encode(), digest_size=8).digest(), signed=True)


def _listed(names: Iterable[str]) -> str:
    """Each between line breaks, which JSON never holds, so that looking for one is exact."""
    return "".join(f"\n{json.dumps(name)}\n" for name in sorted(names))


def _lists(column: ColumnElement[str], name: str) -> ColumnElement[bool]:
    return func.replace(column, _listed([name]), "") != column  # SQLite's LIKE would ignore case.


def _distinct(column: Column[str]) -> ColumnElement[str]:
    """Its few values, by hopping along its index. DISTINCT would read every entry."""
    other = column.table.alias().c[column.name]
    hops = select(func.min(other).label("value")).cte(recursive=True, nesting=True)
    following = select(func.min(other)).where(other > hops.c.value).scalar_subquery()
    return hops.union_all(select(following).where(hops.c.value.is_not(None))).c.value


def _labels(origin: Origin) -> str:
    return _listed(f"{name}={value}" for name, value in origin.labels.items())


def _attributes(vehicle: Vehicle | None) -> tuple[str | None, str | None, str | None, str | None]:
    if not vehicle:
        return None, None, None, None
    return vehicle.pose.value, vehicle.color.value, vehicle.type.value, vehicle.category.value


def vehicle_facet(origin: Origin, vehicle: Vehicle, zones: Iterable[str]) -> Facet:
    return Facet(origin.camera, "", _labels(origin), _listed(zones), *_attributes(vehicle))


def event_facet(event: Event) -> Facet:
    rule = event.line, event.direction, event.direction_name, event.zone
    return Facet(event.camera, event.kind, _labels(event), "", *_attributes(event.vehicle), *rule)


def register(connection: Connection, used: Collection[Facet]) -> list[int]:
    """Their ids."""
    if ids := {facet: facet.id for facet in set(used)}:
        rows = [{"id": number, **facet._asdict()} for facet, number in ids.items()]
        add_missing(connection, facets, rows)
    return [ids[facet] for facet in used]


def never_seen(connection: Connection, wanted: StoredFilter) -> Iterator[tuple[str, str]]:
    """The filter's cameras, zones and labels that no vehicle has ever had."""
    for name in ("camera", "zone", "label"):
        for value in getattr(wanted, name)[:10]:
            alone = conditions(StoredFilter.model_validate({name: [value]}))
            if connection.scalar(select(facets.c.id).where(*alone).limit(1)) is None:
                yield name, value


def conditions(wanted: StoredFilter | EventFilter, *, doubtful: bool = False, hopping: bool = False) -> Conditions:
    """On `facets`. With `doubtful`, they take just what the filter refuses only because an attribute is unknown.

    `hopping` is for SQLite to find all that pass. PostgreSQL is far quicker without it.
    """

    def among(*names: str) -> Conditions:
        return [facets.c[name].in_(values) for name in names if (values := getattr(wanted, name))]

    found = among("camera", "pose")
    if doubtful:
        found += [facets.c[name].in_([*values, UNKNOWN]) for name in LOOKS if (values := getattr(wanted, name))]
        found.append(not_(and_(True, *among(*LOOKS))))
        if wanted.type and UNKNOWN not in wanted.type:  # A bus of unknown type is no sedan.
            found.append(facets.c.category.in_([*map(category_of, wanted.type), UNKNOWN]))
    else:
        found += among(*LOOKS)
    if isinstance(wanted, EventFilter):
        found += among("kind", "line", "zone")
        if wanted.direction:
            found.append(facets.c.direction.in_(wanted.direction) | facets.c.direction_name.in_(wanted.direction))
    elif wanted.zone:
        found.append(or_(*(_lists(facets.c.zones, zone) for zone in wanted.zone)))
    if not hopping or isinstance(wanted, StoredFilter):
        found += [_lists(facets.c.labels, pair) for pair in wanted.label]
    elif wanted.label:  # Events have too many facets to look at each one's.
        every = _distinct(facets.c.labels)
        found.append(facets.c.labels.in_(select(every).where(*(_lists(every, pair) for pair in wanted.label))))
    return [OF_VEHICLES, *found] if found and isinstance(wanted, StoredFilter) else found
