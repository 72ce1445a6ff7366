"""Pictures as a GPU's decoder leaves them. On the CPU the same code runs on a frame in the same layout."""

import av
import numpy as np
import pytest
import torch
from tests.rig.footage import ROAD

from dave.video.frames import planes_of
from dave.video.nvdec import device_planes
from dave_models.boxes import iou
from dave_models.checkpoint import Checkpoint
from dave_models.engines.torch import TorchEngine
from dave_models.fvpn.config import FvpnConfig
from dave_models.fvpn.detector import Detector
from dave_models.networks import restore


def both(layout="nv12", *, full_range=False, seconds=3):
    frame = av.VideoFrame.from_ndarray(ROAD.render(seconds), "bgr24").reformat(format="yuv420p")
    host = planes_of(frame)
    host = type(host)(host.y, host.u, host.v, full_range, host.bt709)
    return host, device_planes(frame.reformat(format=layout), full_range=full_range, bt709=host.bt709)


def gap(a, b):
    assert a.shape == b.shape
    return np.abs(np.asarray(a, int) - np.asarray(b, int)).max()


@pytest.mark.parametrize("layout", ["nv12", "p010le"])
def test_crops_and_small_copies_are_those_of_the_cpu(layout):
    host, device = both(layout)
    box = np.array([0.21, 0.33, 0.58, 0.9])
    assert gap(device.cropped(box).copy().to_bgr(), host.cropped(box).to_bgr()) == 0
    assert gap(device.resized(150, 90).y, host.resized(150, 90).y) <= 1
    assert np.abs(device.to_bgr(longest_side_px=200).astype(int) - host.to_bgr(longest_side_px=200)).mean() < 2
    assert not device.is_monochrome()
    assert "y" not in vars(device), "the whole picture was downloaded"


@pytest.mark.parametrize("full_range", [False, True])
def test_the_pyramid_is_that_of_the_cpu(full_range):
    hosts, devices = zip(*(both(full_range=full_range, seconds=seconds) for seconds in (2, 5)), strict=True)
    sizes = [(216, 120), (56, 32)]
    for ours, theirs in zip(devices[0].pyramid(devices, sizes), hosts[0].pyramid(hosts, sizes), strict=True):
        assert ours[0].dtype == torch.uint8
        assert max(gap(ours[0], theirs[0]), gap(ours[1], theirs[1])) <= 2


def test_the_same_vehicles_are_found():
    host, device = both()
    detector = Detector(TorchEngine(restore(Checkpoint.find("fvpn")), "cpu"), FvpnConfig())
    expected, found = detector.detect(host, min_score=0.5), detector.detect(device)
    assert len(expected)
    assert (iou(expected.boxes, found.boxes).max(1) > 0.95).all()


def test_other_layouts_are_left_to_the_cpu():
    assert both("yuv444p")[1] is None
