import time
from functools import partial

import pytest
import redis
from tests.rig.entries import seen
from tests.rig.waiting import wait_for

from dave.bus import embedded
from dave.bus.bus import Bus
from dave.bus.queue import MAX_FAULTS
from dave.workers.process import Child, stop_all
from dave_models.errors import DaveError


@pytest.fixture
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("q")
    server = Child("valkey", partial(embedded.become_valkey, folder / "a space", folder / "s"))
    server.tend()
    wait_for((folder / "s").exists, "Valkey")
    Bus(embedded.url_of(folder / "s")).prepare()
    yield embedded.url_of(folder / "s")
    stop_all([server], 5)


def claim(queue):
    return queue.claim("worker", limit=10, wait_seconds=0.01)


def test_entries_stay_until_acknowledged_and_come_back_in_order(url):
    entries = [seen(number, 1) for number in range(3)]
    queue = Bus(url).observations
    queue.put(entries)
    queue.acknowledge(claim(queue)[:1])
    successor = Bus(url).observations
    again = claim(successor) + claim(successor) + claim(successor)
    assert [delivery.item for delivery in again] == entries[1:]
    assert Bus(url).backlog() == 2
    successor.acknowledge(again)
    assert Bus(url).backlog() == 0


def test_an_entry_that_keeps_failing_its_consumer_is_set_aside_alone_and_goes_on_without_its_crops(url):
    Bus(url).candidates.put([seen(0, 1).entry, seen(1, 1).entry])
    for _ in range(1 + MAX_FAULTS):  # The first failure was on a batch, and counts against neither.
        claim(queue := Bus(url).candidates)
        queue.blame("worker")
        time.sleep(0.002)
    survivors = claim(queue := Bus(url).candidates) + claim(queue)
    assert [(each.item.number, len(each.item.crops)) for each in survivors] == [(1, 1), (0, 0)]
    assert (Bus(url).set_aside(), Bus(url).backlog()) == (1, 2)


def test_an_entry_is_never_set_aside_because_its_consumer_is_killed(url):
    Bus(url).candidates.put([seen(0, 1).entry])
    assert all(claim(Bus(url).candidates) for _ in range(30))
    assert Bus(url).set_aside() == 0


def test_an_unreadable_entry_is_set_aside(url):
    redis.Redis.from_url(url).xadd("dave:observations", {"json": "{}"})
    assert claim(Bus(url).observations) == []
    assert Bus(url).set_aside() == 1


@pytest.mark.parametrize("setting", [("appendonly", "no"), ("maxmemory-policy", "allkeys-lru")])
def test_a_server_that_could_lose_entries_is_refused(url, setting):
    redis.Redis.from_url(url).config_set(*setting)
    with pytest.raises(DaveError, match="could lose"):
        Bus(url).prepare()
