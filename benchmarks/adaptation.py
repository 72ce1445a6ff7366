"""Adapt to the first half of each camera's frames, labels unseen, and score on the second half.

python -m benchmarks.adaptation TRUTH.json [PEER.json]

The adapted weights are thrown away.
"""

import sys
import tempfile
import time
from itertools import groupby
from pathlib import Path

import numpy as np

from dave_models.adaptation import adapt
from dave_models.checkpoint import Checkpoint
from dave_models.datasets.coco import read_coco_annotations, read_results
from dave_models.datasets.layouts import to_scenes
from dave_models.errors import DaveError
from dave_models.evaluation.detection import DetectionReport
from dave_models.evaluation.matching import Truth
from dave_models.fvpn.detector import load_detector
from dave_models.planes import Planes


def main(truth_file: Path, peer_file: Path | None = None) -> None:
    pictures, shipped = read_coco_annotations(truth_file), Checkpoint.find("fvpn")
    scenes, peer = to_scenes(pictures), read_results(peer_file, pictures) if peer_file else None
    table = []
    print("camera, core-seconds, kept; then AP50 and AP70: general, adapted, peer")
    for camera, group in groupby(range(len(scenes)), key=lambda row: scenes[row].camera):
        first, second = np.array_split(list(group), 2)
        truths = [
            Truth.of(scenes[r], pictures[r].width, pictures[r].height, complete=scenes[r].complete) for r in second
        ]
        with tempfile.TemporaryDirectory() as folder:
            began, improved = time.process_time(), False
            try:
                improved = adapt([[scenes[row].picture] for row in first], shipped, Path(folder)).improved
            except DaveError as error:
                print(f"{camera}: {error}", file=sys.stderr)
            seconds, adapted = time.process_time() - began, Checkpoint.find("fvpn", Path(folder) if improved else None)
            detectors = [load_detector(each, device="cpu", threads=1) for each in (shipped, adapted)]
        found = [
            [each.detect(Planes.from_bgr(scenes[r].picture), min_score=0.05) for r in second] for each in detectors
        ]
        reports = [DetectionReport.of(truths, each) for each in found + ([[peer[r] for r in second]] if peer else [])]
        table.append([figure for report in reports for figure in (report.ap50, report.ap70)])
        print(f"{camera:<16} {seconds:4.0f} {improved!s:<6}", *(f"{each:.3f}" for each in table[-1]), flush=True)
    print(f"{'mean':<28}", *(f"{each:.3f}" for each in np.mean(table, axis=0)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
