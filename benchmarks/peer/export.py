"""Export YOLO11n to OpenVINO as fp32.xml and int8.xml, for run.py to time."""

import os

# These are read on import: no telemetry, no downloads, no installs, one thread.
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", NNCF_CI="1", OPENVINO_TELEMETRY_OPTOUT="1")
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import logging
import math
from io import BytesIO
from itertools import islice
from pathlib import Path

import av
import cv2
import nncf
import numpy as np
import openvino as ov
import torch
from run import INPUT_HEIGHT_PX, INPUT_WIDTH_PX, MIN_SCORE, VEHICLE_CLASSES, letterbox
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

CALIBRATION_FRAMES = 8
CALIBRATION_STRIDE_FRAMES = 30
NMS_CANDIDATES = 200  # An estimate for a busy road: 20 vehicles that each fire 10 anchors.


def read_images(video: Path) -> torch.Tensor:
    """Return a few letterboxed frames as (N, 3, H, W) RGB in [0, 1]."""
    canvas = np.empty((INPUT_HEIGHT_PX, INPUT_WIDTH_PX, 3), np.uint8)
    images = []
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        stop = CALIBRATION_FRAMES * CALIBRATION_STRIDE_FRAMES
        for frame in islice(container.decode(video=0), 0, stop, CALIBRATION_STRIDE_FRAMES):
            letterbox(frame.to_ndarray(format="bgr24", threads=1), canvas)
            images.append(cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True))
    return torch.from_numpy(np.concatenate(images))


def imitate_training(network: DetectionModel, images: torch.Tensor) -> None:
    """Give random weights the activation ranges and the number of detections of trained ones.

    As initialised, the signal fades with depth, so quantisation ranges collapse and nothing reaches NMS.
    """
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0  # One pass then sets the running statistics.
            layer.bias.normal_(1.0, 0.1)  # Keeps SiLU near its linear part, so rounding errors do not snowball.
    network.train()(images)

    logits = network.eval()(images)[1]["scores"][:, VEHICLE_CLASSES].amax(dim=1)
    cutoff = logits.flatten().topk(NMS_CANDIDATES * len(images)).values[-1]
    for branch in network.model[-1].cv3:
        branch[-1].bias += math.log(MIN_SCORE / (1 - MIN_SCORE)) - cutoff


def convert(network: DetectionModel, image: torch.Tensor) -> ov.Model:
    """Convert by way of ONNX: Ultralytics' OpenVINO exporter needs torch.jit.trace, which torch 2.16 lacks."""
    network = network.eval().fuse(verbose=False)
    network.model[-1].export, network.model[-1].format = True, "openvino"
    network(image)  # Caches the anchors, so that they are exported as constants.
    program = torch.onnx.export(network, (image,), verbose=False)
    # Unlike read_model, this fuses each SiLU. Left in two halves, each is quantised, and int8 is needlessly slow.
    return ov.convert_model(BytesIO(program.model_proto.SerializeToString()))


def quantise(model: ov.Model, images: torch.Tensor) -> ov.Model:
    """Quantise as Ultralytics does: the mixed preset, with the decoding of boxes and scores left in float."""
    # Decoding is all that follows the head's last learned convolutions; only those have a bias.
    decoding, pending = set(), [model.get_results()[0].input_value(0).get_node()]
    while pending:
        node = pending.pop()
        inputs = [value.get_node() for value in node.input_values()]
        is_biased_convolution = node.get_type_name() == "Add" and inputs[0].get_type_name() == "Convolution"
        if inputs and not is_biased_convolution:
            decoding.add(node.get_friendly_name())
            pending += inputs
    return nncf.quantize(
        model,
        nncf.Dataset(list(images.numpy()[:, None])),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(images),
        ignored_scope=nncf.IgnoredScope(names=sorted(decoding)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--weights", type=Path, help="a local yolo11n.pt; random weights cost the same to run")
    parser.add_argument("--video", type=Path, required=True, help="the clip to calibrate on")
    args = parser.parse_args()
    for path in (args.video, args.weights):
        if path and not path.is_file():  # Ultralytics would try to download missing weights.
            parser.error(f"no such file: {path}")

    nncf.set_log_level(logging.WARNING)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    images = read_images(args.video)
    network = YOLO(args.weights or "yolo11n.yaml").model.float()
    if not args.weights:
        imitate_training(network, images)

    fp32 = convert(network, images[:1])
    models = {"fp32": fp32, "int8": quantise(fp32.clone(), images)}
    args.output_dir.mkdir(parents=True, exist_ok=True)
    for precision, model in models.items():
        ov.save_model(model, args.output_dir / f"{precision}.xml", compress_to_fp16=False)


if __name__ == "__main__":
    main()
