"""Whether CUDA finds what the CPU finds, and how fast. It needs nothing from outside the checkout.

python -m benchmarks.gpu
"""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import torch

from dave_models.aln.classifier import load_classifier
from dave_models.boxes import Detections, iou
from dave_models.checkpoint import Checkpoint
from dave_models.fvpn.detector import load_detector
from dave_models.networks import restore
from dave_models.planes import Planes
from dave_models.rendered.scene import RoadScene

BATCH, SURE, SAME_IOU, AGREEMENT = 64, 0.5, 0.85, 0.98


def rate(work: Callable[[], object], items: int) -> float:
    """Items a second, by the median of twenty rounds."""
    seconds = []
    for _ in range(23):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return items / statistics.median(seconds[3:])


def agreement(ours: list[Detections], theirs: list[Detections]) -> list[bool]:
    """For each sure box of one engine, whether the other has it too."""
    pairs = [*zip(ours, theirs, strict=True), *zip(theirs, ours, strict=True)]
    return [best > SAME_IOU for a, b in pairs for best in iou(a.boxes[a.scores > SURE], b.boxes).max(1, initial=0)]


def main() -> None:
    fvpn, aln = Checkpoint.find("fvpn"), Checkpoint.find("aln")
    detector, on_cpu = (load_detector(fvpn, device=device, threads=1) for device in ("cuda", "cpu"))
    frames = [Planes.from_bgr(RoadScene(seed, width=1920, height=1080).render(5)) for seed in range(8)]
    found = detector.detect_batch(frames)
    same = agreement(found, [on_cpu.detect(frame) for frame in frames])
    crops = [frame.cropped(box).to_bgr() for frame, each in zip(frames, found, strict=True) for box in each.boxes][:32]
    classifier, classifier_on_cpu = (load_classifier(aln, device=device, threads=1) for device in ("cuda", "cpu"))
    gap = np.abs(classifier.score(crops) - classifier_on_cpu.score(crops)).max()

    network = restore(fvpn).to("cuda", memory_format=torch.channels_last)
    levels = [frames[0].resized(*size).studio_range() for size in ((640, 360), (160, 88))]
    inputs = [[torch.tensor(np.stack([plane] * BATCH), device="cuda") for plane in level] for level in levels]
    with torch.inference_mode(), torch.autocast("cuda", torch.float16):
        alone = rate(lambda: [network(*level) for level in inputs], BATCH)
    print(torch.cuda.get_device_name())
    print(f"sure boxes that both engines find: {sum(same)} of {len(same)}; largest gap in the ALN's scores: {gap:.3f}")
    print(f"FVPN alone, both levels of {BATCH} frames already on the GPU: {alone:.0f} frames/s")
    print(f"1080p planes to boxes, one frame at a time: {rate(lambda: detector.detect(frames[0]), 1):.0f} frames/s")
    print(f"the same, eight at a time: {rate(lambda: detector.detect_batch(frames), len(frames)):.0f} frames/s")
    print(f"ALN, {len(crops)} crops at a time: {rate(lambda: classifier.score(crops), len(crops)):.0f} crops/s")
    sys.exit(0 if same and np.mean(same) >= AGREEMENT and gap < 0.05 else "the engines disagree")


if __name__ == "__main__":
    main()
