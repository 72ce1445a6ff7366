"""A short run of `benchmarks.replay`, for what it counts and not for its speed."""

from benchmarks import replay, tape


def test_a_subscriber_hears_each_event_of_many_cameras_once_and_in_order(tmp_path, clip, models):
    trips = [trip for trip in tape.record(clip, replay.CAMERA, models) if trip.seconds < 5]
    result = replay.replay(tmp_path, trips, cameras=30, rate=300, seconds=1)
    assert result.expected >= 330
    assert result.whole
