"""Both databases, each by its own way, against what a dict would do."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from dave.store import bulk
from dave.store.rows import add, add_missing, change, put
from dave.store.tables import crops, dossiers, paths, tallies

_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=3)
_HOURS = st.lists(
    st.tuples(st.sampled_from([0, 2**62]), st.floats(allow_nan=False), st.binary(max_size=12)), max_size=6
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=_TEXT, batches=st.lists(_HOURS, max_size=3))
def test_put_appends_and_keeps_the_greatest_even_within_one_batch(database, name, batches):
    key, expected = {"measure": "", "camera": "", "name": name, "way": "", "epoch": 1}, {}
    with database.write() as connection:
        connection.execute(tallies.delete())
        for batch in batches:
            rows = [key | {"hour": hour, "until": until, "records": blob} for hour, until, blob in batch]
            put(connection, tallies, rows, greatest="until", longer="records")
            for hour, until, blob in batch:
                _, most, old = expected.get(hour, (name, until, b""))
                expected[hour] = name, max(most, until), old + blob
        found = connection.execute(select(*tallies.c["hour", "name", "until", "records"]))
        assert {hour: tuple(rest) for hour, *rest in found} == expected


def test_rows_are_added_changed_or_left_alone(database):
    with database.write() as connection:
        add(connection, paths, [{"vehicle": name, "revision": 0, "points": [(0.1, 1e-7)]} for name in "ab"])
        add_missing(connection, paths, [{"vehicle": name, "revision": 0, "points": []} for name in "bc"])
        change(connection, paths, [{"vehicle": name, "revision": 0, "points": [1]} for name in "az"])
        found = dict(connection.execute(select(*paths.c["vehicle", "points"])).all())
    assert found == {"a": [1], "b": [[0.1, 1e-7]], "c": []}


def test_large_pictures_go_in_parts_and_a_nul_does_no_harm(database, monkeypatch):
    monkeypatch.setattr(bulk, "_BLOB_BYTES", 10)
    rows = [{"vehicle": "a", "number": size, "time": 0.0, "jpeg": bytes(size)} for size in range(9)]
    with database.write() as connection:
        add(connection, crops, rows)
        add(connection, dossiers, [{"id": "a\0", "epoch": 1, "body": '{"error": "\\u0000"}'}])
        assert connection.execute(select(crops).order_by(crops.c.number)).mappings().all() == rows
        assert connection.scalar(select(dossiers.c.body)) in ('{"error": "\\u0000"}', '{"error": "\\ufffd"}')
