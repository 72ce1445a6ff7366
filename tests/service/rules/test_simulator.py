"""With the simulator's own boxes. This checks the logic, and says nothing of a real road."""

from collections import Counter

import numpy as np
import pytest
from tests.rig.simulated import junction_rules, road_rules, true_boxes, true_movements, true_vehicle
from tests.rig.traffic import START, Road

from dave_models.rendered.junction import JunctionScene
from dave_models.rendered.scene import RoadScene


@pytest.mark.parametrize("seed", range(3))
def test_speeds_are_within_three_percent(tmp_path, seed):
    scene = RoadScene(seed, width=320, height=180)
    road = Road(tmp_path, **road_rules(scene)).watch(0, 16, true_boxes(scene))
    timed = [event for event in road.events("line.crossed") if event.speed_kmh]
    truth = [true_vehicle(scene, event, START).speed_kmh for event in timed]
    assert len(timed) >= 15
    assert [event.speed_kmh for event in timed] == pytest.approx(truth, rel=0.03)
    total = road.report()["total"]
    assert total["mean_speed_kmh"] == pytest.approx(np.mean(truth), rel=0.03)
    assert total["p85_speed_kmh"] == pytest.approx(np.percentile(truth, 85), rel=0.03)


@pytest.mark.parametrize("seed", range(2))
def test_turning_movements_are_exact(tmp_path, seed):
    scene = JunctionScene(seed, width=320, height=180)
    road = Road(tmp_path, **junction_rules(scene)).watch(0, 44, true_boxes(scene))
    rows = road.summary("from_leg", "to_leg", "count")
    truth = true_movements(scene, 44)
    assert Counter({(came, went): count for came, went, count in rows if "unassigned" not in (came, went)}) == truth
    assert {came == went for came, went in truth} == {True, False}
    assert sum(count for *_, count in rows) == len(road.events("vehicle.exited"))
    assert road.summary("from_leg", "to_leg", "count", recount=True) == rows
