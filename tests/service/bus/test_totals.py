import pytest
from tests.rig.valkey import ValkeyServer

from dave.bus.bus import Bus, BusError
from dave.schema.metrics import BATCH_CROPS, CROSSINGS, FRAMES_ANALYSED, Meter


@pytest.fixture
def valkey(tmp_path):
    with ValkeyServer(tmp_path) as server:
        yield server


def frames(camera, amount):
    (meter := Meter()).count(FRAMES_ANALYSED, camera, amount=amount)
    return meter


def test_workers_add_to_one_total_and_post_each_count_once(valkey):
    one, other, meter = Bus(valkey.url, "one"), Bus(valkey.url, "other"), frames("gate", 10**12)
    one.count(meter)
    one.count(meter)
    other.count(frames("gate", 1))
    assert one.totals.read({"gate"}) == {(FRAMES_ANALYSED.name, "gate"): 10**12 + 1}


def test_counts_wait_out_an_outage_and_totals_outlive_it(valkey):
    totals, meter = Bus(valkey.url).totals, frames("gate", 2)
    totals.post(frames("gate", 5))
    valkey.kill()
    with pytest.raises(BusError):
        totals.post(meter)
    valkey.start()
    totals.post(meter)
    assert totals.read({"gate"}) == {(FRAMES_ANALYSED.name, "gate"): 7}


def test_a_deleted_camera_is_left_out_and_starts_from_nothing_if_it_is_added_again(valkey):
    bus, meter = Bus(valkey.url), frames("gate", 5)
    meter.count(CROSSINGS, "gate", "across", "forward", "car")
    meter.observe(BATCH_CROPS, 2)
    bus.count(meter)
    of_no_camera = {(BATCH_CROPS.name, "1"): 1, (BATCH_CROPS.name, "sum"): 2}
    assert bus.totals.read(set()) == of_no_camera
    bus.forget("gate")
    assert bus.totals.read({"gate"}) == of_no_camera


def test_a_line_may_have_any_name(valkey):
    bus, meter = Bus(valkey.url), Meter()
    meter.count(CROSSINGS, "gate", 'é "🚗"\\/\n\0\tx', "forward", "car")
    bus.count(meter)
    assert bus.totals.read({"gate"}) == {(CROSSINGS.name, "gate", 'é "🚗"\\/\n\0 x', "forward", "car"): 1}


def test_recent_counts_leave_out_what_came_before(valkey):
    bus = Bus(valkey.url)
    bus.count(frames("gate", 100))
    bus.count(frames("idle", 100))
    for copy in valkey.client.keys("dave:totals:[0-9]*"):
        assert 60 < valkey.client.ttl(copy) <= 90
        valkey.client.delete(copy)  # As time would.
    valkey.client.decrby("dave:totals:since", 600)
    bus.count(frames("gate", 3))
    bus.count(frames("gate", 4))
    recent = bus.totals.recent()
    assert recent.amounts == {(FRAMES_ANALYSED.name, "gate"): 7}
    assert 30 <= recent.seconds <= 60
