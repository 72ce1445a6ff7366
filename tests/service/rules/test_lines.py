import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.rules.watch import Watch
from dave.schema.geometry import Line, PathPoint
from dave.schema.rules import Rules

ACROSS = ((0.2, 0.5), (0.8, 0.5))


def crossings(points, line=ACROSS):
    watch = Watch(Rules(lines=[Line(name="a", points=line)]))
    path = [PathPoint(t, x, y, 0.1, 0.1) for t, (x, y) in enumerate(points)]
    return watch.advance(path) + watch.settle()


@pytest.mark.parametrize(
    ("rows", "directions"),
    [
        pytest.param([0.3, 0.7], ["forward"], id="down the picture"),
        pytest.param([0.7, 0.3], ["backward"], id="up the picture"),
        pytest.param([0.3, 0.5, 0.7], ["forward"], id="a point on the line"),
        pytest.param([0.3, *[0.49, 0.51] * 20, 0.7], ["forward"], id="queuing on the line"),
        pytest.param([0.495, 0.505] * 20, [], id="parked on the line"),
        pytest.param([0.3, 0.51, 0.3], [], id="touching it and turning back"),
        pytest.param([0.3, 0.7, 0.3], ["forward", "backward"], id="there and back"),
        pytest.param([0.3, 0.505], ["forward"], id="ending just beyond"),
        pytest.param([0.495, 0.7], ["forward"], id="starting just before"),
    ],
)
def test_crossings(rows, directions):
    assert [each.direction for each in crossings([(0.5, y) for y in rows])] == directions


def test_passing_beyond_the_end_of_a_line_is_no_crossing():
    assert crossings([(0.9, 0.3), (0.9, 0.7), (0.5, 0.7)]) == []


def test_a_crossing_bears_the_time_and_place_of_the_line():
    (crossing,) = crossings([(0.5, 0.4), (0.5, 0.8)])
    assert (crossing.time, crossing.box) == (0.25, (0.45, 0.4, 0.55, 0.5))


@given(st.lists(st.floats(0, 1), max_size=30))
def test_however_a_vehicle_wanders_it_crosses_once_on_balance(rows):
    path = [(0.5, y) for y in (0.1, *rows, 0.9)]
    directions = [each.direction for each in crossings(path)]
    assert directions == ["forward", *["backward", "forward"] * (len(directions) // 2)]
    assert crossings(path, ACROSS[::-1])[0].direction == "backward"
