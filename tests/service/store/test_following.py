import json
import time

from sqlalchemy import update
from tests.rig.api import camera_event

from dave.schema.base import utc
from dave.schema.filters import EventFilter
from dave.schema.retention import Retention
from dave.store.following import Follower
from dave.store.history import History, skip_events
from dave.store.recording import open_batch
from dave.store.removal import sweep
from dave.store.tables import events


def heard(database, wanted, cursor):
    """Each event's `seq`, and each gap's two ends."""
    follower, messages = Follower(history := History(database), wanted), []
    while cursor < history.head():
        page, cursor = follower.next_messages(cursor)
        messages += map(json.loads, page.items)
    return [(each["after"], each["seq"]) if each["kind"] == "gap" else each["seq"] for each in messages]


def test_one_that_starts_from_a_time_gets_all_that_retention_has_left(database):
    with open_batch(database) as batch:
        batch.append([camera_event() for _ in range(152)])
    with database.write() as connection:
        connection.execute(update(events).where(events.c.seq == 151).values(stored=1))
        skip_events(connection, 10)
    assert list(sweep(database, Retention(records={"max_days": 1}), time.time())) == [1]
    wanted = EventFilter(since=utc(1e9))
    assert heard(database, wanted, 0) == [*range(1, 151), 152, (152, 162)]
    assert heard(database, wanted, 7) == [(7, 151), 152, (152, 162)]
    assert heard(database, EventFilter(), 0) == [(0, 151), 152, (152, 162)]
