import numpy as np
import pytest
from pydantic import ValidationError
from tests.rig.footage import HEIGHT, ROAD, WIDTH

from dave.pipeline.search import search
from dave.schema.camera import Scope
from dave.tracking.tracker import START_SCORE
from dave_models.boxes import iou
from dave_models.planes import Planes

RIGHT = [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]
TRUTH = np.array([each.box_px for each in ROAD.vehicles(5) if each.visible > 0.99]) / [WIDTH, HEIGHT, WIDTH, HEIGHT]
ON_THE_RIGHT = (TRUTH[:, 0] + TRUTH[:, 2]) / 2 > 0.5


def seen(models, picture, truth, **scope):
    found = search(models.detector, Planes.from_bgr(picture), Scope(**scope))
    return iou(truth, found.boxes[found.scores > START_SCORE]).max(1, initial=0) > 0.6


def test_a_region_keeps_what_a_mask_of_the_same_shape_removes(models):
    assert 0 < ON_THE_RIGHT.sum() < len(TRUTH)
    assert (seen(models, ROAD.render(5), TRUTH, region=RIGHT) == ON_THE_RIGHT).all()
    assert (seen(models, ROAD.render(5), TRUTH, masks=[RIGHT]) == ~ON_THE_RIGHT).all()


def test_min_vehicle_px_finds_what_the_default_is_too_coarse_for(models):
    wide = np.full((HEIGHT, 10 * WIDTH, 3), 100, np.uint8)
    wide[:, :WIDTH] = ROAD.render(5)
    truth = TRUTH / [10, 1, 10, 1]
    assert seen(models, wide, truth).mean() < 0.5
    assert seen(models, wide, truth, min_vehicle_px=16).all()


@pytest.mark.parametrize(
    ("corners", "cause"),
    [
        ([(0, 0), (1, 1), (1, 0), (0, 1)], "crosses itself"),
        ([(0, 0), (0.5, 0.5), (1, 1)], "encloses nothing"),
        ([(0, 0), (640, 0), (0, 360)], "not pixels"),
    ],
)
def test_a_bad_polygon_is_refused_with_its_reason(corners, cause):
    with pytest.raises(ValidationError, match=cause):
        Scope(masks=[corners])
