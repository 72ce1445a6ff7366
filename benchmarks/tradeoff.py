"""Detection accuracy against the network's CPU time for a 16:9 frame: ours at several sizes, and both peers'.

python -m benchmarks.tradeoff FOLDER CHART.png

FOLDER holds the evaluation data and the peers' detections. Run `make benchmark` once before, to set the peer up.
The exit status says whether the targets are met.
"""

import json
import statistics
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
from matplotlib.figure import Figure

from benchmarks.speed.offline import peer, time_annotate
from dave.schema.camera import camera_of
from dave.video.source import open_source
from dave_models.checkpoint import Checkpoint
from dave_models.datasets.coco import read_coco_annotations, read_results
from dave_models.datasets.layouts import to_scenes
from dave_models.engines.choice import open_engine
from dave_models.evaluation.detection import DetectionReport
from dave_models.evaluation.matching import Truth
from dave_models.fvpn.config import FvpnConfig
from dave_models.fvpn.detector import Detector
from dave_models.planes import Planes

TARGET_SHARE = 1 / 7
INTEL_SHARE = 10.3 / 52.8
"""Of YOLO11n's time, as measured when its detections were made. Its model is not fetched here."""
DEFAULT, YOLO, INTEL = "fast, 640 (default)", "YOLO11n int8", "Intel 0200"


class TimedEngine:
    def __init__(self, checkpoint):
        self.engine, self.seconds = open_engine(checkpoint, device="cpu"), 0.0

    def run(self, *inputs):
        start = time.process_time()
        outputs = self.engine.run(*inputs)
        self.seconds += time.process_time() - start
        return outputs


def milliseconds(checkpoint, config, clip):
    """Between frames the clip is decoded, which empties the caches as it does for the peer."""
    detector, times = Detector(engine := TimedEngine(checkpoint), config), []
    with open_source(camera_of(str(clip), {}).source, threads=1) as frames:
        for frame in islice(frames, 100):
            engine.seconds = 0
            detector.detect(frame.picture)
            times.append(1000 * engine.seconds)
    return statistics.mean(times[10:])


def chart(points):
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, column, title in zip(figure.subplots(1, 2), (1, 2), ("AP at IoU 0.5", "AP at IoU 0.7"), strict=True):
        axes.plot(*zip(*((p[0], p[column]) for name, p in points.items() if name.startswith("fast")), strict=True))
        for name, point in points.items():
            axes.plot(point[0], point[column], "o", color="C1" if name in (YOLO, INTEL) else "C0")
            offset = (-6, 6) if name == DEFAULT else (6, -11)
            side = "right" if name == DEFAULT else "left"
            axes.annotate(name, (point[0], point[column]), offset, textcoords="offset points", ha=side, size="small")
        axes.set(title=title, xlabel="CPU ms a frame, network alone", xscale="log", xlim=(1, 130), ymargin=0.12)
        axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
        axes.grid(alpha=0.3)
    return figure


def main(folder, output):
    cv2.setNumThreads(1)
    clip = folder / "data" / "video" / "junction-rear-1080.mp4"
    pictures = read_coco_annotations(folder / "data" / "detection" / "dev.json")
    scenes, fast, points = to_scenes(pictures), Checkpoint.find("fvpn"), {}
    truths = [Truth.of(s, p.width, p.height, complete=p.complete) for s, p in zip(scenes, pictures, strict=True)]

    def add(name, ms, found):
        report = DetectionReport.of(truths, found)
        points[name] = ms, report.ap50, report.ap70
        print(f"{name:<22} {ms:6.2f} ms  AP50 {report.ap50:.3f}  AP70 {report.ap70:.3f}", flush=True)

    sizes = [("fast, 384", fast, 384), ("fast, 512", fast, 512), (DEFAULT, fast, 640), ("fast, 896", fast, 896)]
    for name, checkpoint, side in [*sizes, ("large, 640", Checkpoint.large(), 640)]:
        config = FvpnConfig.model_validate_json(checkpoint.config_json).model_copy(update={"long_side_px": side})
        detector = Detector(open_engine(checkpoint, device="cpu"), config)
        found = [detector.detect(Planes.from_bgr(scene.picture), min_score=0.05) for scene in scenes]
        add(name, milliseconds(checkpoint, config, clip), found)
    with tempfile.NamedTemporaryFile(suffix=".txt") as tracks:
        time_annotate(clip, Path(tracks.name))
        yolo_ms = json.loads(peer("run.py", clip, "--boxes", tracks.name))["steps_ms"]["detect"]
    add(YOLO, yolo_ms, read_results(folder / "peers" / "yolo11n-dev.json", pictures))
    add(INTEL, yolo_ms * INTEL_SHARE, read_results(folder / "peers" / "intel-0200-dev.json", pictures))
    chart(points).savefig(output, dpi=110)
    (ms, *ours), (_, *theirs) = points[DEFAULT], points[YOLO]
    print(f"The default takes 1/{yolo_ms / ms:.1f} of YOLO11n's time.")
    met = ms <= TARGET_SHARE * yolo_ms and all(a >= b for a, b in zip(ours, theirs, strict=True))
    sys.exit(0 if met else "The target is YOLO11n's accuracy in a seventh of its time.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
