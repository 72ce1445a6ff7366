from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dave_models.boxes import Detections
from dave_models.paper import inference
from dave_models.paper.config import PaperFvpnConfig
from dave_models.paper.detector import PaperDetector
from dave_models.paper.retrieval import matching_rates, nearest
from dave_models.paper.verification import detect_verified
from dave_models.planes import Planes


def test_ten_levels_run_evenly_from_the_picture_down_to_one_window():
    sizes = inference.level_sizes(30720, 15360, 10)  # 60 times 2 to the 9th.
    assert [width for width, _ in sizes] == [30720, 15360, 7680, 3840, 1920, 960, 480, 240, 120, 60]
    assert (sizes[3], inference.level_sizes(40, 1, 10)) == ((3840, 1920), [(40, 4)])


def test_the_pyramid_blurs_away_what_a_level_cannot_hold():
    stripes = np.tile(np.uint8([0, 255]), (120, 60))
    first, second = inference.gaussian_pyramid(stripes, [(120, 120), (40, 40)])
    assert (first == stripes).all()
    assert_allclose(second[:, 1:-1], 127.5, atol=3)  # Every third column alone would still be 0 and 255.


def test_unifying_keeps_the_warmest_level_and_its_number():
    # Doubled, the coarse row 0.2, 0.6 reads 0.2, 0.3, 0.5, 0.6.
    heat, level = inference.unify([np.float32([[0.9, 0.1, 0.55, 0.1]] * 2), np.float32([[0.2, 0.6]])])
    assert_allclose(heat, [[0.9, 0.3, 0.55, 0.6]] * 2, atol=1e-6)
    assert level.tolist() == [[0, 1, 0, 1]] * 2


@pytest.mark.parametrize(
    ("other", "score", "is_peak"),
    [
        ((20, 28), 0.8, False),
        ((20, 29), 0.8, True),
        ((26, 26), 0.8, True),
        ((25, 26), 0.8, False),
        ((2, 2), 0.5, False),
    ],
)
def test_a_peak_is_above_a_half_and_the_warmest_in_a_circle_of_eight(other, score, is_peak):
    heat, config = np.zeros((40, 40), np.float32), PaperFvpnConfig()
    heat[20, 20], heat[other] = 0.9, score
    peaks = inference.find_peaks(heat, config.threshold, config.peak_radius)
    assert set(zip(*peaks, strict=True)) == {(20, 20), *([other] if is_peak else [])}


def test_a_plateau_has_one_peak():
    heat = np.zeros((9, 9), np.float32)
    heat[1:4, 2:7] = 1
    assert np.ravel(inference.find_peaks(heat, 0.5, 8)).tolist() == [2, 4]


def test_a_coarse_box_is_its_hot_spot_times_one_and_a_half_and_peaks_share_a_spot():
    heat = np.zeros((50, 100), np.float32)
    heat[10:14, 10:18] = heat[20:40, 40:80] = 0.6
    boxes = inference.coarse_boxes(heat, 0.5, np.array([11, 25, 25, 35, 35]), np.array([12, 50, 70, 50, 70]))
    # 8 by 4 becomes 12 by 6 around 12.5, 11.5. A quarter of 40 by 20 is 20 by 10, and becomes 30 by 15.
    assert_allclose(boxes[:2] * (100, 50, 100, 50), [[6.5, 8.5, 18.5, 14.5], [35.5, 18, 65.5, 33]])


def test_regression_is_read_from_the_winning_level_and_placed_in_its_window():
    maps = [np.zeros((4, 40, 80)), np.zeros((4, 20, 40))]
    maps[1][:, 10, 25] = 0.2, 0.4, 0.6, 0.2
    offsets, windows = inference.read_regression(maps, np.array([1]), np.array([21]), np.array([50]))
    # Cell 25, 10 of a 160 by 80 level is centred on pixel 102, 42.
    assert_allclose(windows * (160, 80, 160, 80), [[72, 12, 132, 72]])
    assert_allclose(inference.refine(windows, offsets) * (160, 80, 160, 80), [[84, 36, 120, 48]])


def test_suppression_spares_a_box_that_only_a_suppressed_one_overlaps():
    boxes = np.array([[0, 0, 10, 1], [5, 0, 15, 1], [10, 0, 20, 1], [16, 0, 26, 1]]) / 30  # IoU 1/3, 1/3, 1/4.
    assert inference.suppress(Detections(boxes, np.array([0.9, 0.8, 0.7, 0.6]))).scores.tolist() == [0.9, 0.7, 0.6]


def red_squares(pixels):
    """In place of a network: finds 40-pixel red squares in the middle of its windows."""
    red = (pixels[0, ..., 0] > 200).astype(np.float32)
    inner, whole = (cv2.blur(red, (side, side))[30:-29:4, 30:-29:4] for side in (40, 60))
    heat = inner - (whole * 3600 - inner * 1600) / 2000
    return [heat[None], np.tile(np.float32([1, 1, 4, 4])[:, None, None] / 6, (1, 1, *heat.shape))]


def test_squares_of_any_size_are_found_even_in_a_corner():
    picture, squares = np.zeros((360, 640, 3), np.uint8), [[0, 0, 20, 20], [100, 200, 154, 254], [400, 80, 552, 232]]
    for x1, y1, x2, y2 in squares:
        picture[y1:y2, x1:x2, 2] = 255
    detector = PaperDetector(SimpleNamespace(run=red_squares), PaperFvpnConfig())
    found = detector.detect(Planes.from_bgr(picture), min_score=0.8).boxes * (640, 360, 640, 360)
    for box, square in zip(sorted(found.tolist()), squares, strict=True):
        assert_allclose(box, square, atol=0.08 * (square[2] - square[0]))
    assert not len(detector.detect(Planes.from_bgr(picture * 0)))


def test_verification_comes_before_suppression():
    class Proposing(PaperDetector):
        def propose(self, picture):
            return {
                "regressed": Detections(np.array([[0, 0, 1, 1], [0, 0, 1, 0.8], [0, 0, 1, 0.7]]), np.array([9, 8, 7]))
            }

    classifier = SimpleNamespace(score=lambda crops: np.array([[len(crop) < 90] for crop in crops], float))
    picture = Planes.from_bgr(np.zeros((100, 100, 3), np.uint8))
    assert detect_verified(Proposing(None, PaperFvpnConfig()), classifier, picture, min_score=0).scores.tolist() == [8]


def test_retrieval_ranks_by_euclidean_distance():
    queries, gallery = np.array([[0.0, 0], [3, 5], [4, 4]]), np.array([[1.0, 0], [3, 4], [30, 30]])
    rows, distances = nearest(queries[:1], gallery, 2)
    assert (rows.tolist(), distances.tolist()) == ([[0, 1]], [[1, 5]])
    assert matching_rates(queries, gallery, (1, 3)) == {1: 2 / 3, 3: 1}
