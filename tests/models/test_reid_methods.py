import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score

from dave_models.datasets.veri import read_sightings
from dave_models.errors import DaveError
from dave_models.reid import color, texture
from dave_models.reid.embeddings import unit
from dave_models.reid.methods import METHODS, PLAIN_CNN, TUNED_CNN, Codebooks
from dave_models.reid.metrics import ReidReport


def test_the_metrics_agree_with_a_case_worked_out_on_paper():
    gallery = [(1, 1), (2, 1), (1, 2), (3, 2), (1, 3), (2, 2), (4, 1), (4, 2), (5, 1)]
    queries = [(1, 1), (2, 2), (3, 1), (5, 1)]
    distances = np.array(
        [
            [1, 2, 3, 4, 5, 6, 7, 8, 9],  # Its own camera's picture drops out, so the matches are 2nd and 4th.
            [4, 2, 5, 6, 7, 1, 8, 9, 3],  # Likewise, so the match is 1st.
            [1, 2, 3, 6, 4, 5, 7, 8, 9],  # 6th. Other vehicles in its own camera stay, as wrong answers.
            [9, 8, 7, 6, 5, 4, 3, 2, 1],  # No other camera saw it.
        ]
    )
    report = ReidReport.of(distances, queries, gallery)
    assert report.queries == 3
    assert report.mean_ap == pytest.approx(((1 / 2 + 2 / 4) / 2 + 1 + 1 / 6) / 3)
    assert (report.hit_at_1, report.hit_at_5) == pytest.approx((1 / 3, 2 / 3))
    assert report.cmc[:7] == pytest.approx([1 / 3, 2 / 3, 2 / 3, 2 / 3, 2 / 3, 1, 1])


@given(st.integers(0, 10**6))
def test_average_precision_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    gallery, distances = np.array([(0, 1), *rng.integers(3, size=(30, 2))]), rng.random(31)
    counted = (gallery != (0, 0)).any(1)
    expected = average_precision_score(gallery[counted, 0] == 0, -distances[counted])
    assert ReidReport.of(distances[None], [(0, 0)], gallery).mean_ap == pytest.approx(expected)


def test_a_method_that_tells_nothing_apart_gains_nothing_from_the_order_of_files():
    assert ReidReport.of(np.ones((1, 4)), [(1, 1)], [(1, 2), (2, 2), (3, 2), (4, 2)]).mean_ap == 1 / 4


def test_one_camera_alone_is_refused():
    with pytest.raises(DaveError, match="under another camera"):
        ReidReport.of(np.ones((1, 2)), [(1, 1)], [(1, 1), (2, 2)])


def test_fusion_is_the_papers():
    rng = np.random.default_rng(0)
    features = {name: unit(rng.random((4, 9))) for name in ("texture", "color", PLAIN_CNN, TUNED_CNN)}
    cosines = {name: each[:2] @ each[2:].T for name, each in features.items()}

    def apart(rows):
        return cdist(rows[:2], rows[2:])

    late = 0.1 * apart(features["texture"]) + 0.2 * apart(features["color"]) + 0.7 * apart(features[TUNED_CNN])
    np.testing.assert_allclose(METHODS["FACT"].distances(cosines), late, atol=1e-5)
    early = apart(unit(np.hstack([features[PLAIN_CNN], features["color"]])))
    np.testing.assert_allclose(METHODS["plain CNN + BOW-CN"].distances(cosines), early, atol=1e-5)


@pytest.mark.parametrize(
    ("bgr", "name"),
    [
        ((20, 20, 200), "red"),
        ((160, 60, 20), "blue"),
        ((8, 8, 8), "black"),
        ((250, 250, 250), "white"),
        ((128, 128, 128), "grey"),
        ((20, 230, 240), "yellow"),
        ((40, 130, 30), "green"),
    ],
)
def test_colours_get_their_names(bgr, name):
    assert color.NAMES[color.color_names(np.array([[bgr]], np.uint8)).argmax()] == name


def blotches(seed):
    coarse = np.random.default_rng(seed).integers(256, size=(16, 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, (64, 128), interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def codebooks(tmp_path_factory):
    Codebooks.fit([blotches(seed) for seed in range(12)]).save(folder := tmp_path_factory.mktemp("codebooks"))
    return Codebooks.load(folder)


@pytest.mark.parametrize(("bag", "width"), [("texture", 10_000), ("color", 5600)])
def test_each_bag_of_words_finds_an_unseen_picture_again_at_another_size(codebooks, bag, width):
    describe, pictures = getattr(codebooks, bag), [blotches(seed) for seed in range(20, 26)]
    known = np.stack([describe(each) for each in pictures])
    asked = np.stack([describe(cv2.resize(each[1:, 1:], (150, 100))) for each in pictures])
    assert known.shape == (6, width)
    assert (asked @ known.T).argmax(1).tolist() == list(range(6))


def test_a_picture_without_keypoints_is_near_to_nothing(codebooks):
    assert not codebooks.texture(np.full((40, 40, 3), 99, np.uint8)).any()
    with pytest.raises(DaveError, match="no keypoint"):
        texture.BowSift.fit([np.zeros((9, 9, 3), np.uint8)])


def test_colour_counts_more_in_the_middle_than_in_a_corner(codebooks):
    def likeness(rows, columns):
        plain = np.full((128, 64, 3), 128, np.uint8)
        marked = plain.copy()
        marked[rows, columns] = (0, 0, 255)
        return codebooks.color(plain) @ codebooks.color(marked)

    assert likeness(np.s_[56:72], np.s_[24:40]) < likeness(np.s_[:16], np.s_[:16]) < 1


def test_the_layout_is_found_inside_the_folder_that_its_archive_unpacks_to(tmp_path):
    (folder := tmp_path / "VeRi" / "image_query").mkdir(parents=True)
    for name in ("0002_c003_00084280_0.jpg", "0776_C020_00000001_1.JPG", "._0002_c003_00084280_0.jpg", "Thumbs.db"):
        (folder / name).touch()
    found = [(each.vehicle, each.camera, each.frame) for each in read_sightings(tmp_path, "query")]
    assert found == [(2, 3, 84280), (776, 20, 1)]
    with pytest.raises(DaveError, match="no folder image_test"):
        read_sightings(tmp_path, "test")
    (folder / "van.jpg").touch()
    with pytest.raises(DaveError, match=r"van\.jpg is not named for its vehicle"):
        read_sightings(tmp_path, "query")
