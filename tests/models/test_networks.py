import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dave_models.aln.config import AlnConfig
from dave_models.aln.loss import aln_loss
from dave_models.boxes import Detections, iou, to_pixels
from dave_models.evaluation.detection import area_under_curve
from dave_models.fvpn.detector import discount_nested, peaks
from dave_models.fvpn.loss import fvpn_loss
from dave_models.fvpn.network import cell_centres
from dave_models.planes import Planes
from dave_models.rendered.scene import RoadScene

CONFIG = AlnConfig()


def test_an_attribute_without_a_label_gets_no_gradient():
    logits, truth = torch.zeros(2, CONFIG.width, requires_grad=True), torch.zeros(2, CONFIG.width, dtype=torch.bool)
    truth[0, 0] = truth[0, CONFIG.columns["color"].start] = True
    sum(aln_loss(logits, truth, CONFIG).values()).backward()
    expected = torch.zeros_like(truth)
    expected[:, 0] = expected[0, CONFIG.columns["color"]] = True
    assert torch.equal(logits.grad != 0, expected)


def test_a_car_of_unknown_body_may_be_any_car():
    truth = torch.zeros(1, CONFIG.width, dtype=torch.bool)
    truth[0, CONFIG.columns["type"]][:8] = True
    loss = aln_loss(torch.zeros(1, CONFIG.width), truth, CONFIG)["type"]
    assert loss.item() == pytest.approx(-2 * (0.95 * math.log(8 / 13) + 0.05 * math.log(1 / 13)))


def heatmap_gradient(peak):
    centres = cell_centres(8, 8, torch.device("cpu"))
    logits, boxes = torch.full((1, 64), -2.0, requires_grad=True), torch.cat([centres - 12, centres + 12], 1)[None]
    fvpn_loss(logits, boxes, centres, torch.tensor([[0, 16, 16, 40, 40, peak, 1.0]]))["heatmap"].backward()
    return logits.grad.view(8, 8)


def test_the_heatmap_is_raised_at_a_vehicle_and_lowered_elsewhere():
    gradient = heatmap_gradient(peak=1)
    assert gradient[3, 3] == gradient.min() < 0
    assert (gradient[5:] > 0).all()


def test_an_ignored_region_teaches_nothing():
    gradient = heatmap_gradient(peak=0)
    assert (gradient[2:5, 2:5] == 0).all()
    assert (gradient != 0).sum() == 64 - 9


def test_cells_that_see_one_vehicle_give_one_box_between_theirs():
    found = peaks(
        np.array([[0.1, 0.1, 0.3, 0.3], [0.6, 0.6, 0.8, 0.8], [0.12, 0.1, 0.32, 0.3]]), np.array([0.8, 0.5, 0.4])
    )
    np.testing.assert_allclose(found.boxes, [[0.104, 0.1, 0.304, 0.3], [0.6, 0.6, 0.8, 0.8]])
    assert found.scores.tolist() == [0.8, 0.5]


def test_a_part_of_a_vehicle_and_a_box_around_two_are_discounted():
    left, right, part, both = [0, 0, 0.2, 0.2], [0.2, 0, 0.4, 0.2], [0, 0, 0.1, 0.1], [0, 0, 0.45, 0.25]
    found = discount_nested(Detections(np.array([left, right, part, both]), np.array([0.9, 0.8, 0.7, 0.6])))
    assert found.scores == pytest.approx([0.9, 0.8, 0.7 * 0.65, 0.6 * 0.65])


@given(st.lists(st.tuples(*[st.floats(0, 1)] * 4, st.floats(0.01, 1)), max_size=30))
def test_peaks_are_proper_boxes_in_order(cells):
    cells = np.array(cells).reshape(-1, 5)
    found = peaks(cells[:, :4], cells[:, 4])
    assert ((found.boxes >= 0) & (found.boxes <= 1)).all()
    assert (found.boxes[:, 2:] >= found.boxes[:, :2]).all()
    assert (np.diff(found.scores) <= 0).all()


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_shipped_fvpn_finds_the_vehicles_of_the_demo(models, seed):
    road = RoadScene(seed)
    truth = np.array([vehicle.box_px for vehicle in road.vehicles(5) if vehicle.visible > 0.9])
    found = models.detector.detect(Planes.from_bgr(road.render(5)), min_score=0.4)
    assert (iou(truth, to_pixels(found.boxes, 1280, 720)).max(1) > 0.6).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2001, 5), (333, 777)])
def test_a_blank_picture_of_any_size_has_no_vehicles(models, shape):
    assert not len(models.detector.detect(Planes.from_bgr(np.full((*shape, 3), 90, np.uint8)), min_score=0.4))


def test_average_precision_of_a_worked_example():
    # Of four vehicles, one is found at precision 1 (recall 0 to 0.25) and one at 2/3 (to 0.5).
    assert area_under_curve([True, False, True], 4) == pytest.approx((26 + 25 * 2 / 3) / 101)
    assert area_under_curve([], 4) == 0
