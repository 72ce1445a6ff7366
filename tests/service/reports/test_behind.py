import pytest
from sqlalchemy import insert
from tests.rig.passages import Street
from tests.rig.traffic import LINE, RULES, START, Road, down, drive, scores

from dave.reports.behind import vehicles_behind
from dave.schema.rules import Rules
from dave.schema.search import CountedQuery
from dave.store.removal import delete_vehicle
from dave.store.tables import looks


def behind(road, rules=None, **query):
    pages = [vehicles_behind(road.database, CountedQuery(**query), rules)]
    while pages[-1].next:
        pages.append(vehicles_behind(road.database, CountedQuery(**query, after=pages[-1].next), rules))
    return [item for page in pages for item in page.items], sum(page.missing for page in pages), pages[0].count


def painted(crop):
    return scores(color="blue" if crop.box[0] < 0.3 else "red")


@pytest.fixture
def road(database):
    """Two cross at once, one goes up, one crosses in the minute after its arrival, and one parks in view."""
    with database.write() as connection:  # Numbers of looks need not follow one another.
        connection.execute(insert(looks), {"id": 40, "category": "bus", "type": "bus", "color": "green"})
    up, parks = drive((20, 0.5, 0.95), (28, 0.5, 0.15)), drive((70, 0.5, 0.15), (72, 0.5, 0.6), (999, 0.5, 0.6))
    traffic = down(5, 0.25), down(5, 0.6), up, down(59), parks
    return Road(database, **RULES).watch(0, 90, *traffic, fps=5, score=painted, finish=False)


def test_every_row_of_every_report_leads_to_its_own_vehicles(road):
    for by, of in [
        ("line,direction,color", "crossings"),
        ("movement", "movements"),
        ("zone", "visits"),
        ("zone", "stops"),
        ("color", "vehicles"),
    ]:
        report = road.report(of=of, by=[by], interval="1m")
        assert report["total"]["count"]
        for row in (row for row in report["items"] if row["count"] or of == "crossings"):
            query = {"of": of, "since": row["start"], "until": row["end"], "limit": 1} | {
                name: [row[name]] for name in report["by"]
            }
            items, missing, count = behind(road, **query)
            assert (len({item.vehicle.id for item in items}), missing, count) == (row["count"], 0, row["count"]), row
            assert all(item.vehicle.color.value == row.get("color", item.vehicle.color.value) for item in items)
    late, _, _ = behind(road, line=["stop"], since="2026-05-01T00:01")
    assert [round(item.vehicle.first_seen.timestamp() - START) for item in late] == [59, 70]
    assert behind(road, recount=True, limit=2) == behind(road)


def test_a_vehicle_that_stayed_for_an_hour_is_behind_its_arrival(database):
    Street(database).see("parked", None, START, seconds=3600).see("passing", None, START + 100)
    query = CountedQuery(of="vehicles", since="2026-05-01T00:00", until="2026-05-01T00:01")
    assert [item.vehicle.id for item in vehicles_behind(database, query).items] == ["parked"]


def test_speeds_other_rules_and_deleted_vehicles(road):
    histogram = road.report()["total"]["speed_histogram"]
    (slow,), _, _ = behind(road, min_speed_kmh=15, max_speed_kmh=20)
    assert (histogram[3], sum(histogram), slow.vehicle.movement.from_leg) == (
        1,
        road.report()["total"]["speeds"],
        "south",
    )
    (left,), _, _ = behind(road, Rules(lines=[LINE | {"points": ((0.2, 0.5), (0.3, 0.5))}]))
    assert left.vehicle.color.value == "blue"
    delete_vehicle(road.database, left.vehicle.id)
    items, missing, count = behind(road)
    assert (len(items), missing, count) == (4, 1, 5)
