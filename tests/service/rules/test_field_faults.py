"""What goes wrong with counts in the field, from boxes to the report."""

import pytest
from tests.rig.traffic import CALIBRATION, LINE, Road, box_at, down, drive, scores

NEAR_THE_EDGE = {"name": "stop", "points": ((0, 0.97), (1, 0.97))}


@pytest.mark.parametrize(
    ("line", "vehicles", "forward", "backward"),
    [
        pytest.param(
            LINE,
            [drive((1, x, 0.2), (3, x, 0.5), (25, x, 0.5), (27, x, 0.9), jitter=0.008) for x in (0.3, 0.5, 0.7)],
            3,
            0,
            id="a queue stands on the line, boxes jittering",
        ),
        pytest.param(LINE, [drive((0, 0.5, 0.5), (28, 0.5, 0.5), jitter=0.008)], 0, 0, id="parked on the line"),
        pytest.param(LINE, [down(1, x=0.85), down(1, x=0.75)], 1, 0, id="one passes beyond the line's end"),
        pytest.param(NEAR_THE_EDGE, [drive((1, 0.5, 0.6), (3, 0.5, 1.09))], 1, 0, id="leaving over a line at the edge"),
        pytest.param(NEAR_THE_EDGE, [drive((1, 0.5, 1.07), (3, 0.5, 0.6))], 0, 1, id="coming over a line at the edge"),
        pytest.param(LINE, [drive((1, 0.5, 0.49), (3, 0.5, 0.9))], 1, 0, id="over before the track is confirmed"),
        pytest.param(LINE, [drive((1, 0.5, 0.48), (1.1, 0.5, 0.53))], 0, 0, id="a false box that lives two frames"),
    ],
)
def test_counts(tmp_path, line, vehicles, forward, backward):
    road = Road(tmp_path, lines=[line]).watch(0, 28, *vehicles)
    assert road.summary("direction", "count") == [("forward", forward), ("backward", backward)]


def test_what_the_aln_never_accepts_is_neither_counted_nor_recounted(tmp_path):
    road = Road(tmp_path, lines=[LINE]).watch(0, 6, down(1), score=lambda _: scores(vehicle=0.1))
    assert road.report()["total"]["count"] == road.report(recount=True)["total"]["count"] == 0


@pytest.mark.parametrize(
    ("vehicle", "speed_kmh"),
    [
        pytest.param(down(1), pytest.approx(36, abs=0.2), id="in plain view"),
        pytest.param(down(1, x=0.03), None, id="clipped by the edge"),
        pytest.param(drive((1, 0.5, 0.45), (1.5, 0.5, 0.55)), None, id="a short track"),
    ],
)
def test_no_speed_rather_than_a_wrong_one(tmp_path, vehicle, speed_kmh):
    across = {"name": "across", "points": ((0, 0.5), (1, 0.5))}
    road = Road(tmp_path, lines=[across], calibration=CALIBRATION).watch(0, 6, vehicle)
    assert [event.speed_kmh for event in road.events("line.crossed,vehicle.exited")] == [speed_kmh] * 2
    assert road.summary("count", "speeds", "mean_speed_kmh")[0] == (1, int(speed_kmh is not None), speed_kmh)


def test_a_type_that_flickers_gives_one_answer_and_it_is_the_final_one(tmp_path):
    """The views get better as the vehicle comes nearer, and only the first ones look like a van."""

    def nears(seconds):
        return [box_at(0.5, 0.2 + 0.1 * seconds, size=0.05 + 0.04 * seconds)] if seconds < 7 else []

    def score(crop):
        return scores("van" if crop.box[3] < 0.3 else "truck")

    road = Road(tmp_path, lines=[{"name": "far", "points": ((0, 0.25), (1, 0.25))}]).watch(0, 8, nears, score=score)
    assert [event.vehicle.type.value for event in road.events("line.crossed,vehicle.exited")] == ["van", "truck"]
    assert road.summary("type", "count", by=["line,type"]) == [("truck", 1)]
