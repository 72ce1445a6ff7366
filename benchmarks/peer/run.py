"""Time YOLO11n + ByteTrack on one thread, and print the CPU milliseconds a frame as one JSON object."""

import os

# These are read on import.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import openvino as ov
import supervision as sv
from av.video.reformatter import VideoReformatter
from trackers import ByteTrackTracker

INPUT_WIDTH_PX, INPUT_HEIGHT_PX = 640, 384
PADDING_GREY = 114  # Ultralytics' own.
VEHICLE_CLASSES = [2, 3, 5, 7]  # COCO's car, motorcycle, bus and truck, merged into one.
# The three thresholds are those at which the peer's accuracy was measured.
MIN_SCORE = 0.1
NMS_IOU = 0.6
TRACK_SCORE = 0.25
WARM_UP_FRAMES = 10


class Stopwatch:
    """Sums each step's process CPU time, so that a stray thread is counted and another process is not."""

    def __init__(self) -> None:
        self.total_ms: dict[str, float] = defaultdict(float)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        start_seconds = time.process_time()
        yield
        self.total_ms[name] += 1000 * (time.process_time() - start_seconds)


def letterbox(bgr: np.ndarray, canvas: np.ndarray) -> float:
    """Fit an (H, W, 3) image into the top left of a grey canvas, in place, and return the scale."""
    scale = min(INPUT_HEIGHT_PX / bgr.shape[0], INPUT_WIDTH_PX / bgr.shape[1])
    height, width = round(bgr.shape[0] * scale), round(bgr.shape[1] * scale)
    canvas[:height, :width] = cv2.resize(bgr, (width, height), interpolation=cv2.INTER_LINEAR)
    canvas[height:] = canvas[:, width:] = PADDING_GREY
    return scale


def suppress(prediction: np.ndarray, scale: float) -> tuple[np.ndarray, int]:
    """Turn YOLO's (84, anchors) output into (N, 4) xywh boxes in frame pixels, and count the candidates."""
    scores = prediction[4:][VEHICLE_CLASSES].max(axis=0)
    candidates = np.flatnonzero(scores > MIN_SCORE)
    boxes = prediction[:4, candidates].T / scale
    boxes[:, :2] -= boxes[:, 2:] / 2
    kept = cv2.dnn.NMSBoxes(boxes, scores[candidates], MIN_SCORE, NMS_IOU)
    return boxes[np.asarray(kept, dtype=int)], len(candidates)


def read_boxes(path: Path) -> dict[int, sv.Detections]:
    """Read MOTChallenge text into detections keyed by 1-based frame number."""
    if not path.stat().st_size:
        return {}
    rows = np.loadtxt(path, delimiter=",", usecols=range(7), ndmin=2, dtype=np.float32)
    rows = rows[rows[:, 6] > MIN_SCORE]
    detections = sv.Detections(sv.xywh_to_xyxy(rows[:, 2:6]), confidence=rows[:, 6])
    return {int(number): detections[rows[:, 0] == number] for number in np.unique(rows[:, 0])}


def load_detector(path: Path) -> ov.InferRequest:
    """Compile a model that takes (1, H, W, 3) BGR bytes: OpenVINO normalises them faster than NumPy does."""
    core = ov.Core()
    builder = ov.preprocess.PrePostProcessor(core.read_model(path))
    builder.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    builder.input().model().set_layout(ov.Layout("NCHW"))
    builder.input().preprocess().convert_layout([0, 3, 1, 2]).reverse_channels().convert_element_type(
        ov.Type.f32
    ).scale(255.0)
    # No precision hint: where the CPU has bfloat16, the peer gets to use it. No pinning: that core may be busy.
    config = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}
    return core.compile_model(builder.build(), "CPU", config).create_infer_request()


def time_frames(
    detector: ov.InferRequest, video: Path, boxes: dict[int, sv.Detections], *, limit: int | None = None
) -> tuple[list[int], dict[str, float]]:
    """Run the pipeline, and return each frame's number of NMS candidates and each step's mean CPU milliseconds."""
    watch, reformatter, no_boxes = Stopwatch(), VideoReformatter(), sv.Detections.empty()
    canvas = detector.get_input_tensor().data[0]
    candidates: list[int] = []
    with av.open(video) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        tracker = ByteTrackTracker(
            frame_rate=float(stream.guessed_rate),
            track_activation_threshold=TRACK_SCORE,
            high_conf_det_threshold=TRACK_SCORE,
        )
        frames = islice(container.decode(stream), limit)
        while True:
            with watch.step("decode"):
                frame = next(frames, None)
            if frame is None:
                break
            with watch.step("convert"):
                bgr = reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()
            with watch.step("letterbox"):
                scale = letterbox(bgr, canvas)
            with watch.step("detect"):
                prediction = detector.infer(share_outputs=True)[0][0]
            with watch.step("nms"):
                candidates.append(suppress(prediction, scale)[1])
            with watch.step("track"):  # Given boxes, since those of an untrained network would not form tracks.
                tracker.update(boxes.get(len(candidates), no_boxes))
    if not candidates:
        raise SystemExit(f"{video} has no frames")
    return candidates, {name: total_ms / len(candidates) for name, total_ms in watch.total_ms.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_dir", type=Path, help="the folder that export.py wrote")
    parser.add_argument("video", type=Path)
    parser.add_argument("--boxes", type=Path, required=True, help="MOTChallenge text to feed to ByteTrack")
    parser.add_argument("--frames", type=int, help="stop after this many")
    args = parser.parse_args()
    models = {precision: args.model_dir / f"{precision}.xml" for precision in ("int8", "fp32")}
    for path in (*models.values(), args.video, args.boxes):
        if not path.is_file():
            parser.error(f"no such file: {path}")
    boxes = read_boxes(args.boxes)
    if not boxes:
        print(f"{args.boxes} has no box that scores over {MIN_SCORE}, so the tracker is idle", file=sys.stderr)

    cv2.setNumThreads(1)
    detectors = {precision: load_detector(path) for precision, path in models.items()}
    trial_ms = {}
    for precision, detector in detectors.items():
        detector.infer()  # The first call allocates, which would sway the choice.
        trial_ms[precision] = time_frames(detector, args.video, boxes, limit=WARM_UP_FRAMES)[1]["detect"]
        print(f"{precision}: {trial_ms[precision]:.1f} ms a frame in warm-up", file=sys.stderr)
    fastest = min(trial_ms, key=trial_ms.__getitem__)

    candidates, steps_ms = time_frames(detectors[fastest], args.video, boxes, limit=args.frames)
    median = statistics.median_low(candidates)
    print(f"NMS candidates a frame: {min(candidates)} to {max(candidates)}, median {median}", file=sys.stderr)
    report = {
        "frames": len(candidates),
        "precision": fastest,
        "cpu_ms_per_frame": round(sum(steps_ms.values()), 3),
        "steps_ms": {name: round(ms, 3) for name, ms in steps_ms.items()},
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
