"""Whether the GPU path finds what the CPU finds, and how fast. It needs nothing from outside the checkout.

    python -m benchmarks.gpu [--rehearse]

With mediamtx on the PATH it also finds how many RTSP cameras the service sustains. `--rehearse` runs all of it briefly
on the CPU, which shows that this script works and says nothing of a GPU.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from tests.rig.rtsp import MEDIAMTX

import dave
from benchmarks.speed import sweep
from benchmarks.speed.footage import Clip
from benchmarks.speed.load import serving
from dave.pipeline.capacity import write_sample
from dave.video.source import open_source
from dave_models.boxes import Detections, iou
from dave_models.engines.torch import TorchEngine
from dave_models.fvpn.batching import MAX_BATCH
from dave_models.fvpn.detector import level_sizes
from dave_models.networks import restore
from dave_models.paper import inference
from dave_models.paper.config import WINDOW_PX, PaperFvpnConfig
from dave_models.paper.network import PaperFvpn
from dave_models.planes import Planes

SURE, SAME_IOU, AGREEMENT, ALN_GAP = 0.5, 0.85, 0.98, 0.05
FAST_FPS, PAPER_FPS, STREAMS = 10_000, 300, 76
"""Targets for an H100. The last is what its decoders hold."""

Check = tuple[str, bool]


def pictures_of(clip: Path, device: str) -> list[Planes]:
    with open_source(str(clip), device=device) as source:
        return [frame.picture for frame in islice(source, 0, None, 8)]


def same_boxes(ours: list[Detections], theirs: list[Detections]) -> list[bool]:
    """For each sure box of one engine, whether the other has it too."""
    pairs = [*zip(ours, theirs, strict=True), *zip(theirs, ours, strict=True)]
    return [best > SAME_IOU for a, b in pairs for best in iou(a.boxes[a.scores > SURE], b.boxes).max(1, initial=0)]


def agreement(clip: Path, gpu: dave.Models) -> Iterator[Check]:
    cpu, there, here = dave.Models(device="cpu"), pictures_of(clip, gpu.device), pictures_of(clip, "cpu")
    yield "frames are decoded on the GPU and stay there", all(picture.on_device for picture in there)
    yield (
        "they equal the CPU's",
        all((a.y == b.y).all() and (a.v == b.v).all() for a, b in zip(there, here, strict=True)),
    )
    expected = cpu.detector.detect_batch(here)
    runs = [gpu.detector.detect_batch(there) for _ in range(12)]  # The later ones replay a CUDA graph.
    for name, found in (("at first", runs[0]), ("in a replay", runs[-1])):
        same = same_boxes(found, expected)
        yield f"sure boxes that both find, {name}: {sum(same)} of {len(same)}", np.mean(same or 0) >= AGREEMENT
    crops = [each.cropped(box).to_bgr() for each, found in zip(there, expected, strict=True) for box in found.boxes]
    gap = np.abs(gpu.classifier.score(crops) - cpu.classifier.score(crops)).max()
    yield f"largest gap in the ALN's scores: {gap:.3f}", gap < ALN_GAP
    ours, theirs = (sum(e.kind == "vehicle.entered" for e in dave.annotate(clip, models=each)) for each in (gpu, cpu))
    yield f"vehicles in the clip: {ours}, and {theirs} on the CPU", ours == theirs > 0


def speed(clip: Path, gpu: dave.Models, *, batch: int, rounds: int) -> Iterator[Check]:
    def rate(work: Callable[[], object], items: int) -> float:
        """Items a second, by the median of the later half of the rounds."""
        seconds = []
        for _ in range(rounds):
            start = time.perf_counter()
            work()
            torch.get_device_module(gpu.device).synchronize()
            seconds.append(time.perf_counter() - start)
        return items / statistics.median(seconds[rounds // 2 :])

    def network_rate(network: torch.nn.Module, levels: list[list[tuple[int, ...]]]) -> float:
        engine = TorchEngine(network, gpu.device, frozen=True)
        inputs = [
            [torch.randint(256, shape, dtype=torch.uint8, device=gpu.device) for shape in each] for each in levels
        ]
        return rate(lambda: [engine.launch(level) for level in inputs], levels[0][0][0])

    config, paper = gpu.detector.config, PaperFvpnConfig()
    sizes = level_sizes(640, 360, config.largest_px, config.level_ratio)
    fast = network_rate(restore(gpu.fvpn), [[(batch, 1, h, w), (batch, 2, h // 2, w // 2)] for w, h in sizes])
    yield f"the fast FVPN, all levels: {fast:.0f} frames/s, target {FAST_FPS}", fast > FAST_FPS
    sizes = inference.level_sizes(640 * paper.enlargement, 360 * paper.enlargement, paper.levels)
    slow = network_rate(PaperFvpn(), [[(max(1, batch // 8), h + WINDOW_PX, w + WINDOW_PX, 3)] for w, h in sizes])
    yield f"the paper's FVPN, all levels, random weights: {slow:.0f} frames/s, target {PAPER_FPS}", slow > PAPER_FPS
    pictures = (pictures_of(clip, gpu.device) * batch)[:batch]
    for count in (1, batch):
        fps = rate(lambda count=count: gpu.detector.detect_batch(pictures[:count]), count)
        print(f"     1080p frames to boxes in one process, {count} at a time: {fps:.0f} frames/s")
    crops = [picture.cropped(np.array([0.4, 0.4, 0.5, 0.5])).to_bgr() for picture in pictures]
    print(f"     the ALN, {batch} at a time: {rate(lambda: gpu.classifier.score(crops), batch):.0f} crops/s")


def service(clip: Path, device: str, most: int) -> Iterator[Check]:
    if not MEDIAMTX:
        print("     the service is not measured: it needs mediamtx on the PATH")
        return
    with serving(Clip.at(clip).repeated(5, clip.with_stem("longer")), "--device", device, **sweep.WHOLE_FVPN) as load:
        load.set_cameras(1)
        cost = sweep.most_sustained(load, load.cost(), most)
    cameras = cost.cameras * cost.sustained
    yield f"1080p30 cameras sustained: {cameras}, on {cost.cores:.1f} cores; target {STREAMS}", cameras >= STREAMS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rehearse", action="store_true")
    rehearse = parser.parse_args().rehearse
    models, missed = dave.Models(device="cpu" if rehearse else "cuda"), 0
    print("a rehearsal on the CPU" if rehearse else torch.cuda.get_device_name())
    with tempfile.TemporaryDirectory() as folder:
        write_sample(clip := Path(folder) / "road.mp4")
        for checks in (
            agreement(clip, models),
            speed(clip, models, batch=2 if rehearse else MAX_BATCH, rounds=1 if rehearse else 40),
            service(clip, models.device, 1 if rehearse else 2 * STREAMS),
        ):
            for text, passed in checks:
                print("ok  " if passed else "MISS", text, flush=True)
                missed += not passed
    sys.exit(f"{missed} missed" if missed else 0)


if __name__ == "__main__":
    main()
