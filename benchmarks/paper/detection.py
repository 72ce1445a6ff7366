"""Table I and figures 3(b), 5 and 7: what knowledge guidance, box regression and verification add to the FVPN."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from benchmarks.paper.runs import READERS, Bench, Lockstep, fork, learn, wait_for
from dave_models.aln.classifier import Classifier
from dave_models.aln.config import AlnConfig
from dave_models.aln.network import Aln
from dave_models.arrays import Floats, Pixels
from dave_models.datasets.corpus import load_scenes
from dave_models.datasets.crops import vehicles_in
from dave_models.datasets.layouts import read_scenes
from dave_models.datasets.scenes import Scene, decode
from dave_models.engines.torch import TorchEngine
from dave_models.evaluation.detection import DetectionReport
from dave_models.evaluation.matching import Truth
from dave_models.networks import save
from dave_models.paper.config import ALN, CELL_PX, PaperFvpnConfig
from dave_models.paper.corpus import Corpus
from dave_models.paper.detector import PaperDetector
from dave_models.paper.equations import BETA
from dave_models.paper.inference import suppress
from dave_models.paper.training import JointTask, Pair
from dave_models.paper.verification import detect_verified
from dave_models.planes import Planes

SMALL_ALN = AlnConfig(crop_px=64, labels=ALN.labels)
_BATCH, _STEPS, _UNTIL = 256, 20_000, 0.68
_SEEDS = (0, 1)


@dataclass
class Unsaved(JointTask):
    def save(self, network: nn.Module, folder: Path) -> None:
        """An export would take longer than the scoring."""


@dataclass
class Hurried(Unsaved):
    """The paper's optimiser needs a hundred times the steps that we have."""

    def optimizers(self) -> list[torch.optim.Optimizer]:
        pair = self.network
        slow = [*pair.fvpn.classes.parameters(), *pair.fvpn.boxes.parameters(), *pair.knowledge.parameters()]
        groups = [{"params": [*pair.aln.parameters(), *pair.fvpn.trunk.parameters()]}, {"params": slow, "lr": 2e-4}]
        return [torch.optim.AdamW(groups, lr=1e-3, weight_decay=0.05)]


class FewShapes:
    """cuDNN plans anew for every shape, and VOC has hundreds. Padding after the last cell changes no cell."""

    def __init__(self, engine: TorchEngine) -> None:
        self._engine = engine

    def run(self, *inputs: Pixels) -> list[Floats]:
        below, beside = (-side % 64 for side in inputs[0].shape[1:3])
        outputs = self._engine.run(cv2.copyMakeBorder(inputs[0][0], 0, below, 0, beside, cv2.BORDER_CONSTANT)[None])
        rows, columns = np.subtract(outputs[0].shape[1:], (below // CELL_PX, beside // CELL_PX))
        return [output[..., :rows, :columns] for output in outputs]


def run(bench: Bench, experiments: Collection[str]) -> None:
    if "detection" not in experiments:
        return
    scenes = bench.thin([scene for scene in load_scenes(bench.data) if (scene.trust == 1).any()], 20)
    corpus = Corpus(vehicles_in(scenes), scenes, SMALL_ALN, threads=READERS)
    files = {"dev": "dev.json", "voc": "voc2007-test.json"}
    tests = {name: bench.thin(read_scenes(bench.data / "detection" / file), 1) for name, file in files.items()}
    decode([scene for each in tests.values() for scene in each], READERS)
    bench.record("detection data", scenes=len(scenes), vehicles=corpus.vehicles, boxes=len(corpus))
    runs = {f"{name} {seed}": (beta, seed) for seed in _SEEDS for name, beta in (("guided", BETA), ("unguided", 0))}
    clock = Lockstep(len(runs))
    wait_for([fork(bench, n, _run, bench, n, corpus, tests, clock, *each, clock=clock) for n, each in runs.items()])


def _run(
    bench: Bench, name: str, corpus: Corpus, tests: dict[str, list[Scene]], clock: Lockstep, beta: float, seed: int
) -> None:
    torch.manual_seed(seed)
    pair = Pair(SMALL_ALN, pretrained=True)
    corpus.move_to(bench.device)
    task = Hurried(pair, corpus, batch_size=4 if bench.smoke else _BATCH, beta=beta)
    learn(bench, name, task, clock, steps=_STEPS, until=_UNTIL, seed=seed)

    config = PaperFvpnConfig(enlargement=0.5, threshold=0.01) if bench.smoke else PaperFvpnConfig()
    detector = PaperDetector(FewShapes(TorchEngine(pair.fvpn, bench.device)), config)
    classifier = Classifier(TorchEngine(pair.aln, bench.device), SMALL_ALN, 256)
    for test, scenes in tests.items():
        with bench.part(name):
            _score(bench, name, test, scenes, detector, classifier)
    if name == "guided 1":
        save(pair.fvpn, config, bench.output)
    clock()  # The others leave the GPU to the timing.
    if name == "guided 0":
        _time(bench, PaperDetector(TorchEngine(pair.fvpn, bench.device), config), tests["dev"][0])


def _score(
    bench: Bench, name: str, test: str, scenes: list[Scene], detector: PaperDetector, classifier: Classifier
) -> None:
    # VOC labels every car, whatever its file says of trucks.
    truths = [Truth.of(s, *s.picture.shape[1::-1], complete=s.complete or test == "voc") for s in scenes]
    pictures = [Planes.from_bgr(scene.picture) for scene in scenes]
    proposals, found = [detector.propose(picture) for picture in pictures], defaultdict(list)
    for each in proposals:
        for boxes, detections in each.items():
            found[boxes].append(suppress(detections))
    bench.record(name, **{test: {boxes: DetectionReport.of(truths, found[boxes]).model_dump() for boxes in found}})

    regressed = [each["regressed"] for each in proposals]
    crops = [p.cropped(box).to_bgr() for p, each in zip(pictures, regressed, strict=True) for box in each.boxes]
    accepted = np.split(classifier.score(crops)[:, 0] >= 0.5, np.cumsum([len(each) for each in regressed])[:-1])
    verified = [suppress(each[kept]) for each, kept in zip(regressed, accepted, strict=True)]
    bench.record(name, **{f"{test} verified": DetectionReport.of(truths, verified).model_dump()})


def _time(bench: Bench, detector: PaperDetector, scene: Scene) -> None:
    """Frames a second on a full-HD frame, from its planes to its boxes. The ALN is GoogLeNet, untrained."""

    def rate(work: Callable[[], object]) -> float:
        seconds = []
        for _ in range(1 if bench.smoke else 21):
            began = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - began)
        return round(1 / statistics.median(seconds), 1)

    picture = Planes.from_bgr(cv2.resize(scene.picture, (1920, 1080)))
    proposals = len(detector.propose(picture)["regressed"])
    bench.record("speed", proposals=proposals, fvpn_fps=rate(lambda: detector.detect(picture)))
    classifier = Classifier(TorchEngine(Aln(ALN), bench.device), ALN)
    bench.record("speed", verified_fps=rate(lambda: detect_verified(detector, classifier, picture, min_score=0.5)))
