"""Random filters on a small town, against plain Python. The sizes at which plans change are made small to match."""

import json
import random
from datetime import datetime

import numpy as np
import pytest
from sqlalchemy import select
from tests.rig.town import CAMERAS, DAYS, START, fill_town

from dave.finding.finder import Finder
from dave.schema.base import utc
from dave.schema.filters import EventQuery, VehicleQuery
from dave.schema.search import SearchQuery
from dave.schema.vectors import unpack
from dave.store import memory_index, paging
from dave.store.database import Database
from dave.store.history import History
from dave.store.pgvector import PgvectorIndex
from dave.store.tables import embeddings, events, vehicles

CHOICES = {
    "camera": CAMERAS,
    "color": ["red", "gray", "green", "unknown"],
    "type": ["sedan", "bus", "unknown"],
    "pose": ["front", "rear"],
    "zone": ["bay", "nowhere"],
    "label": ["district=d1"],
}
FOR_EVENTS = {"kind": ["line.crossed", "zone.exited", "camera.online"], "line": ["stop"], "direction": ["forward"]}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def town(request, tmp_path_factory):
    on_server = request.param == "postgres" and request.getfixturevalue("postgres").new_database()
    (database := Database(on_server or tmp_path_factory.mktemp("town") / "dave.db")).migrate()
    with pytest.MonkeyPatch.context() as patch:
        for module, name, value in (
            (paging, "BLOCK", 16),
            (paging, "_NEARBY", 40),
            (paging, "_FURTHEST", 150),
            (paging, "_SHORT", 3),
            (memory_index, "_SHELF", 128),
        ):
            patch.setattr(module, name, value)
        fill_town(database, 600, "m")
        with database.read() as connection:
            cars, log = (
                [json.loads(body) for body in connection.scalars(select(table.c.body).order_by(table.c.seq))]
                for table in (vehicles, events)
            )
        parked = {event["vehicle"]["id"] for event in log if event["zone"]}
        yield database, [car | {"zone": "bay" if car["id"] in parked else None} for car in cars], log
    database.disconnect()


def random_filters(rng, choices):
    filters = {
        name: rng.sample(values, rng.randint(1, min(2, len(values))))
        for name, values in choices.items()
        if rng.random() < 0.25
    }
    ends = sorted(utc(START + rng.random() * DAYS * 86400) for _ in "ab")
    return filters | {name: end for name, end in zip(("since", "until"), ends, strict=True) if rng.random() < 0.4}


def passes(item, filters):
    vehicle = item.get("vehicle", item)
    values = item | {name: vehicle[name]["value"] for name in ("color", "type", "pose")}
    values["label"] = f"district=d{CAMERAS.index(item['camera']) % 4}"
    first, last = (datetime.fromisoformat(item.get("time") or item[name]) for name in ("first_seen", "last_seen"))
    timely = last >= filters.get("since", last) and ("until" not in filters or first < filters["until"])
    return timely and all(values[name] in wanted for name, wanted in filters.items() if isinstance(wanted, list))


def test_pages_hold_exactly_what_the_filters_accept(town):
    (database, cars, log), rng, sizes = town, random.Random(0), set()
    history = History(database)
    for read, query, items, choices in [
        (history.vehicles, VehicleQuery, cars, CHOICES),
        (history.events, EventQuery, log, CHOICES | FOR_EVENTS),
    ] * 40:
        filters, order = random_filters(rng, choices), rng.choice(["oldest", "newest"])
        expected = [item["id"] for item in items if passes(item, filters)][:: 1 if order == "oldest" else -1]
        found, after, limit = [], None, rng.randint(len(expected) // 4 + 1, len(expected) // 2 + 2)
        while after or not found:
            page = read(query(**filters, order=order, limit=limit, after=after))
            found, after = [*found, [json.loads(item)["id"] for item in page.items]], page.next
        assert found == [expected[at : at + limit] for at in range(0, len(expected) or 1, limit)], filters
        sizes.add(min(len(expected), 50))
    assert {0, 50} < sizes


def test_the_nearest_are_those_of_an_exact_search(town):
    (database, cars, _), rng = town, random.Random(1)
    with database.read() as connection:
        vectors = unpack(connection.scalars(select(embeddings.c.vector).order_by(embeddings.c.vehicle)).all())
    finder, right, due = Finder(database, "m"), 0, 0
    if not database.file:
        finder.library.index = PgvectorIndex("m", scanned=50)
    for _ in range(30):
        filters, vector = random_filters(rng, CHOICES), rng.choice(vectors)
        ranked = [cars[row]["id"] for row in np.argsort(-vectors @ vector) if passes(cars[row], filters)]
        found = {each.vehicle.id for each in finder.like(vector, SearchQuery(**filters, limit=10)).items}
        assert found <= set(ranked)
        right, due = right + len(found.intersection(ranked[:10])), due + len(ranked[:10])
    assert right >= 0.99 * due > 100
