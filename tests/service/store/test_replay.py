"""A short run of `benchmarks.replay`, for what it counts and not for its speed."""

from benchmarks import replay, tape
from tests.rig.entries import seen

from dave.pipeline.events import Ledger


def test_a_subscriber_hears_each_event_of_many_cameras_once_and_in_order(tmp_path, clip, models):
    trips = [trip for trip in tape.record(clip, replay.CAMERA, models) if trip.seconds < 5]
    result = replay.replay(tmp_path, trips, cameras=30, rate=300, seconds=1)
    assert result.expected >= 330
    assert result.whole


def test_a_hurried_ledger_gives_the_same_events_and_still_follows_a_parked_vehicle():
    story = [
        seen(0, 0, "vehicle.entered"),
        seen(1, 1, color="blue", quality=9),
        seen(60, 2),
        seen(61, 3, "vehicle.exited"),
    ]
    calm, hurried = Ledger(replay.CAMERA.origin), Ledger(replay.CAMERA.origin)
    outcomes = [hurried.apply(each, hurried=True) for each in story]
    assert [outcome.events for outcome in outcomes] == [calm.apply(each).events for each in story]
    assert [bool(outcome.changed[0][1]) for outcome in outcomes] == [True, False, True, True]
