from tests.rig.entries import report, seen

from dave.pipeline.events import Ledger
from dave.schema.camera import Origin

ENTERED, EXITED, CROSSED = "vehicle.entered", "vehicle.exited", "line.crossed"


def events(*observations):
    ledger = Ledger(Origin(camera="gate", labels={"site": "north"}))
    return [ledger.apply(observation).events for observation in observations]


def test_events_are_held_until_the_vehicle_is_verified_and_keep_their_times():
    first, second, third = events(
        seen(0, 1, ENTERED, verify=0.3), seen(1, 2, CROSSED, verify=0.4), seen(2, 3, verify=1)
    )
    assert first == second == []
    assert [(event.id, event.kind, event.time.timestamp()) for event in third] == [
        ("car.1.0", ENTERED, 1000),
        ("car.2.0", CROSSED, 1001),
    ]
    assert third[0].labels == {"site": "north"}


def test_what_is_never_verified_gives_no_event():
    assert events(seen(0, 1, ENTERED, verify=0.1), seen(1, 2, CROSSED, EXITED, verify=0.2)) == [[], []]


def test_a_doubtful_vehicle_is_verified_by_travelling_but_not_by_jitter_or_against_clear_evidence():
    def last(verify, box):
        later = seen(1, 2, EXITED, verify=verify)
        later.entry.box = box
        return events(seen(0, 1, ENTERED, verify=verify), later)[-1]

    assert [event.vehicle.confidence for event in last(0.25, (0.3, 0.1, 0.4, 0.2))] == [0.714, 0.714]
    assert last(0.25, (0.13, 0.12, 0.24, 0.2)) == last(0.05, (0.3, 0.1, 0.4, 0.2)) == []


def test_a_verified_vehicle_always_exits():
    *_, (last,) = events(seen(0, 1, ENTERED, verify=0.6), seen(1, 2, EXITED, verify=0))
    assert (last.kind, last.reason) == (EXITED, "left")


def test_colour_is_fused_by_quality_and_pose_is_the_newest():
    *_, (last,) = events(seen(0, 1, ENTERED), seen(1, 2, EXITED, quality=0.42, color="blue", pose="side"))
    assert (last.vehicle.color.value, last.vehicle.color.confidence, last.vehicle.pose.value) == ("red", 0.704, "side")


def test_the_category_can_be_known_where_the_type_is_not():
    ((event,),) = events(seen(0, 1, ENTERED))
    assert event.vehicle.type.model_dump() == {"value": "unknown", "confidence": 0.4}
    assert event.vehicle.category.model_dump() == {"value": "car", "confidence": 0.75}


def test_the_end_of_a_run_interrupts_its_vehicles():
    _, last = events(seen(0, 1, ENTERED), report(1, "ended", reason="stopped"))
    assert [(event.kind, event.reason) for event in last] == [(EXITED, "interrupted"), ("camera.offline", "stopped")]
