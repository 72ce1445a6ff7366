from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dave_models.aln.classifier import Classifier, load_classifier
from dave_models.checkpoint import Checkpoint
from dave_models.datasets.identities import Identity
from dave_models.datasets.renders import rendered_crops
from dave_models.engines.torch import TorchEngine
from dave_models.errors import DaveError
from dave_models.networks import restore
from dave_models.planes import shrink
from dave_models.reid.embeddings import WIDTH, pool, sketch, unit
from dave_models.training.bank import fill
from dave_models.training.embedding import embedding_task
from dave_models.training.loop import Budget, train
from dave_models.training.pairs import Crowds, check_held_out, contrast

FORMAT_2 = Path(__file__).with_name("released") / "format-2"
"""A tiny ALN with random weights, as that release wrote it."""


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


def test_an_aln_of_format_2_gets_an_embedding_in_both_engines(crops):
    checkpoint = Checkpoint.find("aln", FORMAT_2)
    exported = load_classifier(checkpoint, device="cpu", threads=1)
    then, now = (
        exported.describe(crops),
        Classifier(TorchEngine(restore(checkpoint), "cpu"), exported.config).describe(crops),
    )
    assert checkpoint.format == "2"
    np.testing.assert_allclose(then.scores, now.scores, atol=0.01)
    np.testing.assert_allclose((then.embeddings * now.embeddings).sum(1), 1, atol=0.01)
    assert (then.embeddings @ then.embeddings.T).min() < 0.95


def test_an_old_aln_learns_an_embedding_and_keeps_its_other_answers(crops, tmp_path):
    old = Checkpoint.find("aln", FORMAT_2)
    identities = [Identity("singles", place, [crop]) for place in ("gate", "yard") for crop in crops]
    with embedding_task(
        old, old, identities, ["yard"], tmp_path, teacher=False, device="cpu", progress=lambda items, _title: items
    ) as task:
        steps = list(train(task, tmp_path, Budget(30), validate_every=99, device="cpu"))
    assert steps[-1].losses["contrast"] < steps[0].losses["contrast"] / 2
    assert steps[-1].validation.keys() == {"mAP of singles"}
    assert not list(tmp_path.glob("*.features"))
    before, after = (load_classifier(each, device="cpu", threads=1) for each in (old, Checkpoint.find("aln", tmp_path)))
    assert after.config.embedding
    np.testing.assert_allclose(after.score(crops), before.score(crops), atol=1e-4)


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


def test_only_tracks_of_one_camera_that_were_never_seen_at_once_may_be_one_vehicle():
    spans = [("c001", (0, 50)), ("c001", (40, 90)), ("c001", (60, 99)), ("c002", (200, 300)), ("c010", (0, 9))]
    identities = [Identity("tracks", place, [], frames) for place, frames in spans]
    chosen, doubtful = Crowds(identities, ["c01?"]).draw(9, np.random.default_rng(0))
    assert sorted(chosen) == [0, 1, 2, 3]
    assert sorted(chosen[np.argwhere(doubtful)].tolist()) == [[0, 2], [2, 0]]
    with pytest.raises(DaveError, match="cannot hold out c3; the cameras are c001, c002, c010"):
        check_held_out(identities, ["c01?", "c3"])
    with pytest.raises(DaveError, match="fewer than two"):
        Crowds(identities, ["c00?"])


def test_the_loss_wants_partners_together_and_spares_doubtful_twins():
    apart, twins, sure = torch.eye(2).repeat(2, 1), torch.ones(4, 2), torch.zeros(2, 2, dtype=torch.bool)
    assert contrast(apart, sure) < 0.001
    assert contrast(apart[[0, 1, 1, 0]], sure) > 9
    assert contrast(twins, sure) == pytest.approx(np.log(3))
    assert contrast(twins, ~torch.eye(2, dtype=torch.bool)) == 0


@given(st.integers(0, 70 * 6))
def test_a_table_of_features_is_carried_on_wherever_it_was_cut_off(tmp_path_factory, size):
    whole, asked = np.arange(70 * 3, dtype=np.float16).reshape(70, 3), []
    (path := tmp_path_factory.getbasetemp() / "cut.features").write_bytes(whole.tobytes()[:size])
    table = fill(path, whole.shape, lambda rows: asked.extend(rows) or whole[rows], lambda items, _title: items)
    np.testing.assert_array_equal(table, whole)
    assert len(asked) < 70 - size // 6 + 32
