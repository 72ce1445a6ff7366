import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave_models.aln.classifier import Classifier
from dave_models.datasets.renders import rendered_crops
from dave_models.engines.torch import TorchEngine
from dave_models.networks import restore
from dave_models.planes import shrink
from dave_models.reid.embeddings import WIDTH, pool, sketch, unit


@pytest.fixture(scope="module")
def crops():
    return [crop.cut() for crop in sorted(rendered_crops(2), key=lambda crop: -crop.cut().size)[:6]]


def test_a_smaller_darker_copy_is_nearest_to_its_original(models, crops):
    copies = [(shrink(crop, 48, 40) * 0.85).astype(np.uint8) for crop in crops]
    originals, found = (models.classifier.describe(each).embeddings for each in (crops, copies))
    assert originals.shape == (6, WIDTH)
    np.testing.assert_allclose(np.linalg.norm(originals, axis=1), 1, atol=1e-5)
    assert (found @ originals.T).argmax(1).tolist() == list(range(6))


def test_no_crops_give_no_embeddings(models):
    assert models.classifier.describe([]).embeddings.shape == (0, WIDTH)


def test_the_engines_agree_on_the_embedding(models, crops):
    in_torch = Classifier(TorchEngine(restore(models.aln), "cpu"), models.classifier.config)
    assert (in_torch.describe(crops).embeddings * models.classifier.describe(crops).embeddings).sum(1).min() > 0.999


def test_the_sketch_keeps_angles():
    features = np.random.default_rng(0).normal(size=(20, 4)) @ np.random.default_rng(1).normal(size=(4, 960))
    np.testing.assert_allclose(sketch(features) @ sketch(features).T, np.corrcoef(features), atol=0.25)


@given(st.integers(1, 6), st.integers(0, 99))
def test_a_pooled_track_has_unit_length_and_leans_to_its_best_crop(count, seed):
    embeddings = unit(np.random.default_rng(seed).normal(size=(count, WIDTH)))
    pooled = pool(embeddings, np.array([0.9] + [0.2] * (count - 1)))
    assert np.linalg.norm(pooled) == pytest.approx(1, abs=1e-5)
    assert (embeddings @ pooled).argmax() == 0
    np.testing.assert_allclose(pool(embeddings, np.zeros(count)), pool(embeddings), atol=1e-5)
