import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import expit
from tests.rig.footage import ROAD

from dave_models.aln.config import AlnConfig
from dave_models.boxes import iou
from dave_models.checkpoint import SHIPPED, Checkpoint, write_checkpoint
from dave_models.engines.choice import open_engine, resolve_device
from dave_models.engines.torch import TorchEngine
from dave_models.errors import DaveError
from dave_models.fvpn.detector import load_detector
from dave_models.networks import restore
from dave_models.planes import Planes, shrink

HAS_CUDA = torch.cuda.is_available()
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not HAS_CUDA, reason="needs a CUDA GPU"))]


def both(network, device, *inputs):
    checkpoint = Checkpoint.find(network)
    in_torch = open_engine(checkpoint, device="cuda") if device == "cuda" else TorchEngine(restore(checkpoint), "cpu")
    return open_engine(checkpoint, device="cpu").run(*inputs), in_torch.run(*inputs)


def crops(count):
    side = AlnConfig.model_validate_json(Checkpoint.find("aln").config_json).crop_px
    return np.stack([shrink(ROAD.render(seconds)[100:300, 200:400], side, side) for seconds in range(count)])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [(640, 360), (72, 40), (360, 640), (8, 8)])
def test_the_engines_agree_on_the_fvpn(device, size):
    """The CPU computes in int8 and CUDA in half precision, so they agree on what is seen and not on every bit."""
    luma, chroma = Planes.from_bgr(ROAD.render(3)).resized(*size).studio_range()
    (logits, boxes), (torch_logits, torch_boxes) = both("fvpn", device, luma[None], chroma[None])
    np.testing.assert_allclose(expit(logits), expit(torch_logits), atol=0.12)
    warm = expit(torch_logits) > 0.4
    assert warm.any() or size != (640, 360)
    assert (iou(boxes[warm], torch_boxes[warm]).diagonal() > 0.85).all()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("count", [1, 5])
def test_the_engines_agree_on_the_aln(device, count):
    exported, in_torch = both("aln", device, crops(count))
    np.testing.assert_allclose(exported[0], in_torch[0], atol=0.05)  # Each rounds its kernels to half precision.


def test_an_fvpn_of_format_1_still_runs_in_both_engines():
    checkpoint = Checkpoint.find("fvpn", Path(__file__).with_name("released"))
    picture = Planes.from_bgr(ROAD.render(3))
    inputs = [plane[None] for plane in picture.studio_range()]
    exported = open_engine(checkpoint, device="cpu").run(*inputs)
    for then, now in zip(exported, TorchEngine(restore(checkpoint), "cpu").run(*inputs), strict=True):
        np.testing.assert_allclose(then, now, atol=0.01)
    assert len(load_detector(checkpoint, device="cpu", threads=1).detect(picture, min_score=0.001))


def test_a_batch_of_pictures_gives_what_each_gives_alone(models):
    pictures = [Planes.from_bgr(ROAD.render(seconds)) for seconds in (1, 5, 9)]
    for picture, found in zip(pictures, models.detector.detect_batch(pictures), strict=True):
        np.testing.assert_allclose(found.boxes, models.detector.detect(picture).boxes, atol=1e-4)


def test_a_crop_scores_exactly_the_same_in_any_batch(models):
    together = models.classifier.score(list(crops(7)))
    np.testing.assert_array_equal(together, np.concatenate([models.classifier.score([crop]) for crop in crops(7)]))


def test_auto_is_cuda_exactly_where_there_is_one():
    assert resolve_device("auto") == ("cuda" if HAS_CUDA else "cpu")


@pytest.mark.skipif(HAS_CUDA, reason="needs a machine without a GPU")
def test_cuda_that_cannot_be_had_is_an_error():
    with pytest.raises(DaveError, match="no CUDA GPU"):
        resolve_device("cuda")


def test_serving_on_the_cpu_never_imports_torch(clip):
    program = f"""
import sys, dave, dave.cli.main, dave.api.app, dave.workers.supervisor
assert next(dave.annotate({str(clip)!r}, models=dave.Models(device="cpu")))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_shipped_weights_are_small_and_name_no_source_file():
    files = [file.read_bytes() for file in SHIPPED.rglob("*.safetensors")]
    assert len(files) == 3
    assert sum(map(len, files)) < 15e6
    assert not any(b"site-packages" in file or b"network.py" in file for file in files)


def test_a_folder_with_one_network_gets_the_shipped_other(tmp_path):
    write_checkpoint(tmp_path / "aln.safetensors", "{}", {}, b"export")
    assert Checkpoint.find("aln", tmp_path).export() == b"export"
    assert Checkpoint.find("fvpn", tmp_path).path.parent == SHIPPED


def test_a_folder_without_checkpoints_or_with_a_broken_one_is_refused(tmp_path):
    with pytest.raises(DaveError, match="holds neither"):
        Checkpoint.find("fvpn", tmp_path)
    (tmp_path / "fvpn.safetensors").write_text("hello")
    with pytest.raises(DaveError, match="not a checkpoint"):
        Checkpoint.find("fvpn", tmp_path)
