"""Tables III to V: how the ALN fares alone, and a first stretch of the `paper` preset's own training."""

import warnings
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torch import Tensor, nn

from benchmarks.paper.detection import Unsaved
from benchmarks.paper.runs import READERS, Bench, Lockstep, fork, learn, wait_for
from dave_models.aln.config import AlnConfig
from dave_models.aln.network import Aln
from dave_models.datasets.corpus import load_scenes
from dave_models.datasets.crops import vehicles_in
from dave_models.datasets.layouts import read_scenes
from dave_models.datasets.tables import read_crop_table
from dave_models.labels import HEADS, POSES
from dave_models.paper.augmentation import augment, mirror
from dave_models.paper.config import ALN, WINDOW_PX
from dave_models.paper.corpus import Corpus, Rows, label_rows
from dave_models.paper.equations import MISSING, aln_loss
from dave_models.paper.recipe import aln_config
from dave_models.paper.retrieval import matching_rates
from dave_models.paper.scoring import accuracies, guesses, predict
from dave_models.paper.training import BATCH, Pair
from dave_models.training.loop import mixed_precision

SMALL = AlnConfig().backbone
TASKS = ("verify", *HEADS)
_STEPS = {"tasks": 750, "depth": 1000, "preset": 120}
_UNTIL = 0.63
_SVM_CROPS = 3000


@dataclass(frozen=True)
class Material:
    """`photos` are three tenths of the table, `cameras` are attributes/dev.csv, and `roads` the dev cameras' boxes."""

    config: AlnConfig
    training: Corpus
    photos: Corpus
    cameras: Corpus
    roads: Corpus

    def column(self, task: str) -> int:
        return ("verify", *self.config.labels).index(task)


@dataclass
class AlnAlone:
    """Equation 4 with only the `terms` named. A quarter of each batch is background."""

    network: Aln
    config: AlnConfig
    corpus: Corpus
    vehicles: Rows
    terms: Collection[str]
    batch_size: int
    rate: float
    name: str = "aln"

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.AdamW(self.network.parameters(), lr=self.rate, weight_decay=0.05)]

    def batch(self, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
        others = rng.integers(self.corpus.vehicles, len(self.corpus), self.batch_size // 4)
        return (np.concatenate([rng.choice(self.vehicles, self.batch_size - len(others)), others]),)

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        (rows,) = batch
        draws, side = torch.rand(2, len(rows), device=rows.device)
        crops = augment(mirror(self.corpus.cut(rows, self.config.crop_px), side < 0.5), draws, downsample=True)
        with mixed_precision(rows.device):
            logits = self.network.head(self.network.pool(crops))
        losses = aln_loss(logits, rows < self.corpus.vehicles, self.corpus.labels[rows], self.config)
        return {term: losses[term].mean() for term in self.terms}

    def validate(self, network: nn.Module, device: str) -> dict[str, float]:
        return {}

    def save(self, network: nn.Module, folder: Path) -> None:
        """Nothing but the figures is kept."""


@dataclass(frozen=True)
class Run:
    name: str
    terms: tuple[str, ...] = TASKS
    backbone: str = SMALL
    crop_px: int = 128
    batch_size: int = 128
    rate: float = 1e-3


COMPARISONS = {
    "tasks": [
        Run("multi-task"),
        *(Run(f"only {task}", (task,)) for task in TASKS),
        Run("make and model", ("verify", "type", "make", "model")),
    ],
    "depth": [
        Run("fvpn", backbone="fvpn", crop_px=WINDOW_PX, batch_size=BATCH, rate=3e-4),
        Run("alexnet", backbone="alexnet", crop_px=224, batch_size=BATCH, rate=3e-4),
        Run("googlenet", backbone="googlenet", crop_px=224, batch_size=BATCH, rate=3e-4),
        Run("sizes", crop_px=224, batch_size=BATCH),
    ],
}


def run(bench: Bench, experiments: Collection[str]) -> None:
    if not {"preset", *COMPARISONS} & set(experiments):
        return
    table = read_crop_table(bench.data / "attributes" / "train.csv")
    config = aln_config(table, SMALL, all_classes=True, make_and_model=True)
    table = bench.thin(table, 100)
    tested = np.random.default_rng(0).random(len(table)) < 0.3
    scenes = bench.thin([scene for scene in load_scenes(bench.data) if (scene.trust == 1).any()][::8], 4)
    crops = [crop for crop, aside in zip(table, tested, strict=True) if not aside] + vehicles_in(scenes)
    roads = bench.thin(read_scenes(bench.data / "detection" / "dev.json")[::3], 2)
    material = Material(
        config,
        Corpus(crops, scenes, config, threads=READERS),
        Corpus([crop for crop, aside in zip(table, tested, strict=True) if aside], [], config, threads=READERS),
        Corpus(bench.thin(read_crop_table(bench.data / "attributes" / "dev.csv"), 8), [], config, threads=READERS),
        Corpus(vehicles_in(roads), roads, config, threads=READERS),
    )
    sizes = {name: each.vehicles for name, each in vars(material).items() if isinstance(each, Corpus)}
    labelled = (material.photos.labels != MISSING).sum(0).tolist()
    bench.record("attribute data", **sizes, labelled_photos=dict(zip(config.labels, labelled, strict=True)))
    processes = []
    for name, runs in (each for each in COMPARISONS.items() if each[0] in experiments):
        clock, steps = Lockstep(len(runs)), _STEPS[name]
        processes += [fork(bench, each.name, _run, bench, each, material, clock, steps, clock=clock) for each in runs]
    if "preset" in experiments:
        processes.append(fork(bench, "preset", _preset, bench, material.training, label_rows(crops, ALN)))
    wait_for(processes)


def _preset(bench: Bench, corpus: Corpus, labels: NDArray[np.int64]) -> None:
    """GoogLeNet, the paper's classes, optimiser and phases; but from random weights, and for very few steps."""
    corpus.labels = torch.full((len(corpus), len(ALN.labels)), MISSING)
    corpus.labels[: len(labels)] = torch.from_numpy(labels)
    torch.manual_seed(0)
    joint = Unsaved(Pair(ALN, pretrained=False), corpus, batch_size=4 if bench.smoke else BATCH)
    for task, until in zip(joint.phases(), (_UNTIL - 0.15, _UNTIL), strict=True):
        learn(bench, f"preset, phase {task.phase}", task, Lockstep(1), steps=_STEPS["preset"], until=until, steady=True)


def _run(bench: Bench, run: Run, material: Material, clock: Lockstep, steps: int) -> None:
    config = material.config.model_copy(update={"backbone": run.backbone, "crop_px": run.crop_px})
    torch.manual_seed(0)
    aln, training = Aln(config, pretrained=run.backbone == SMALL), material.training
    vehicles = np.arange(training.vehicles)
    if "model" in run.terms:
        vehicles = vehicles[training.truth(vehicles)[:, material.column("model")] != MISSING]
    training.move_to(bench.device)
    task = AlnAlone(aln, config, training, vehicles, run.terms, 4 if bench.smoke else run.batch_size, run.rate)
    learn(bench, run.name, task, clock, steps=steps, until=_UNTIL)

    def see(corpus: Corpus, rows: Rows | None = None, detail: float = 1) -> Seen:
        rows = corpus.balanced_rows() if rows is None else rows
        return Seen(*predict(aln, config, corpus, rows, bench.device, detail=detail), corpus.truth(rows))

    def scores(photos: Seen, roads: Seen) -> dict[str, float]:
        found = accuracies(photos.logits, photos.truth, config)
        found["verify"] = accuracies(roads.logits, roads.truth, config)["verify"]
        return {term: found.get(term, np.nan) for term in run.terms}

    photos, roads, cameras = see(material.photos), see(material.roads), see(material.cameras)
    on_cameras = accuracies(cameras.logits, cameras.truth, config)
    bench.record(run.name, accuracy=scores(photos, roads), cameras=on_cameras)
    if run.name == "sizes":
        for px in (28, 56, 112):
            small = (see(corpus, detail=px / run.crop_px) for corpus in (material.photos, material.roads))
            bench.record(run.name, **{str(px): scores(*small)})
    if run.name == "multi-task":
        poses = guesses(photos.logits, config)[:, material.column("pose")]
        stanford = np.where(photos.truth[:, material.column("model")] != MISSING, poses, MISSING)
        by_label = _type_by_pose(cameras, cameras.truth[:, material.column("pose")], material)
        bench.record(run.name, type_by_pose={"stanford": _type_by_pose(photos, stanford, material), "dev": by_label})
    if run.name in ("multi-task", "make and model"):
        bench.record(run.name, retrieval=_retrieval(photos, material))
    for term in run.terms if run.name.startswith(("multi", "only")) else ():
        column, rows = material.column(term), np.random.default_rng(0).permutation(training.balanced_rows())
        rows = bench.thin(list(rows[training.truth(rows)[:, column] != MISSING][:_SVM_CROPS]), 16)
        accuracy = _svm(see(training, np.array(rows)), roads if term == "verify" else photos, column)
        bench.record(run.name, **{f"svm {term}": accuracy})


@dataclass(frozen=True)
class Seen:
    logits: NDArray[Any]
    features: NDArray[Any]
    truth: NDArray[np.int64]


def _svm(training: Seen, test: Seen, column: int) -> float:
    svm, labelled = make_pipeline(StandardScaler(), LinearSVC(C=0.003, dual=True)), test.truth[:, column] != MISSING
    with warnings.catch_warnings(action="ignore"):
        svm.fit(training.features, training.truth[:, column])
    return float(svm.score(test.features[labelled], test.truth[labelled, column]))


def _type_by_pose(seen: Seen, poses: NDArray[np.int64], material: Material) -> dict[str, tuple[int, int]]:
    """How many were right, of how many."""
    guess, label = (each[:, material.column("type")] for each in (guesses(seen.logits, material.config), seen.truth))
    groups = {pose: (poses == number) & (label != MISSING) for number, pose in enumerate(POSES)}
    return {pose: (int((guess == label)[rows].sum()), int(rows.sum())) for pose, rows in groups.items()}


def _retrieval(seen: Seen, material: Material) -> dict[str, object]:
    """As in the paper, up to five pairs of each model. Ours are two different cars, of any colour and pose."""
    models = defaultdict(list)
    for row, model in enumerate(seen.truth[:, material.column("model")]):
        models[model].append(row)
    del models[MISSING]
    pairs = [pair for rows in models.values() for pair in zip(rows[0:10:2], rows[1:10:2], strict=False)]
    rates = matching_rates(*seen.features[np.transpose(pairs)], (1, 5, 20, 100)) if pairs else None
    return {"pairs": len(pairs), "top": rates}
