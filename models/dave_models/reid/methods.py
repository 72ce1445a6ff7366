"""The methods of Liu, Liu, Ma and Fu, "Large-scale vehicle re-identification in urban surveillance videos" (2016).

Each is a weighted sum of Euclidean distances between features of unit length.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from dave_models.aln.classifier import Classifier
from dave_models.aln.config import AlnConfig
from dave_models.arrays import Floats, Pixels
from dave_models.checkpoint import Checkpoint, checkpoint_path
from dave_models.datasets.veri import Sighting
from dave_models.engines.base import Device
from dave_models.engines.choice import open_engine
from dave_models.errors import DaveError
from dave_models.pictures import read_picture
from dave_models.planes import shrink
from dave_models.reid.color import BowCn
from dave_models.reid.embeddings import unit
from dave_models.reid.metrics import ReidReport
from dave_models.reid.texture import BowSift

Describer = Callable[[Pixels], Floats]
"""From a BGR crop to a feature of unit length."""

CODEBOOKS, PLAIN_CNN, TUNED_CNN = "codebooks.safetensors", "plain-cnn", "tuned-cnn"
"""What `dave train reid` leaves in its folder."""
_ENOUGH_CROPS = 5000
"""They give some thirty SIFT descriptors for each word."""


@dataclass(frozen=True)
class Method:
    weights: Mapping[str, float]
    """By feature."""
    early: bool = False
    """Whether the features are joined into one, and not their distances summed."""

    def distances(self, cosines: Mapping[str, Floats]) -> Floats:
        """Between unit vectors the distance follows from the cosine, and joining vectors averages their cosines."""
        if self.early:
            return _euclidean(np.sum([weight * cosines[name] for name, weight in self.weights.items()], 0))
        return np.asarray(sum(weight * _euclidean(cosines[name]) for name, weight in self.weights.items()))


def _euclidean(cosines: Floats) -> Floats:
    return np.asarray(np.sqrt((2 - 2 * cosines).clip(0)))


METHODS = {
    "BOW-SIFT": Method({"texture": 1}),
    "BOW-CN": Method({"color": 1}),
    "plain CNN": Method({PLAIN_CNN: 1}),
    "plain CNN + BOW-CN": Method({PLAIN_CNN: 0.5, "color": 0.5}, early=True),
    "tuned CNN": Method({TUNED_CNN: 1}),
    "FACT": Method({"texture": 0.1, "color": 0.2, TUNED_CNN: 0.7}),
    "DAVE": Method({"embedding": 1}),
}


@dataclass(frozen=True)
class Codebooks:
    texture: BowSift
    color: BowCn

    @classmethod
    def fit(cls, crops: Sequence[Pixels]) -> Self:
        crops = crops[:: len(crops) // _ENOUGH_CROPS + 1]
        return cls(BowSift.fit(crops), BowCn.fit(crops))

    def save(self, folder: Path) -> None:
        arrays = {f"{bag}.{name}": array for bag, each in vars(self).items() for name, array in vars(each).items()}
        (partial := (folder / CODEBOOKS).with_suffix(".partial")).write_bytes(save(arrays))
        partial.replace(folder / CODEBOOKS)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            arrays = load_file(folder / CODEBOOKS)
            texture = BowSift(arrays["texture.tree"], arrays["texture.idf"])
            return cls(texture, BowCn(arrays["color.codebook"], arrays["color.idf"], arrays["color.mean"]))
        except (OSError, SafetensorError, KeyError):
            raise DaveError(f"{folder} holds no {CODEBOOKS} from `dave train reid`") from None


def cnn_describer(checkpoint: Checkpoint, *, device: Device, threads: int) -> Describer:
    """The pooled feature of an ALN that has no embedding."""
    engine = open_engine(checkpoint, device=device, threads=threads)
    side = AlnConfig.model_validate_json(checkpoint.config_json).crop_px
    return lambda crop: unit(engine.run(shrink(crop, side, side)[None, ..., ::-1].copy())[1][0])


def load_describers(
    classifier: Classifier, folder: Path | None, *, device: Device, threads: int
) -> dict[str, Describer]:
    """By feature: ours, and those that `dave train reid` has left in `folder`."""
    describers: dict[str, Describer] = {"embedding": lambda crop: classifier.describe([crop]).embeddings[0]}
    if folder:
        describers |= vars(Codebooks.load(folder))
        for name in (PLAIN_CNN, TUNED_CNN):
            if checkpoint_path(folder / name, "aln").exists():
                describers[name] = cnn_describer(Checkpoint.find("aln", folder / name), device=device, threads=threads)
    return describers


def compare(
    describers: Mapping[str, Describer],
    queries: Sequence[Sighting],
    gallery: Sequence[Sighting],
    methods: Mapping[str, Method] = METHODS,
    progress: Callable[[Sequence[Sighting], str], Iterable[Sighting]] = lambda sightings, _title: sightings,
) -> dict[str, ReidReport]:
    """A report for each method whose features are among `describers`. Its cost is this process's CPU time."""
    labels = [[(each.vehicle, each.camera) for each in sightings] for sightings in (queries, gallery)]
    ReidReport.of(np.zeros((len(queries), len(gallery)), np.float32), *labels)  # Refuses before the slow part.
    cosines, costs = {}, dict.fromkeys(describers, 0.0)
    for name, describe in describers.items():
        describe(read_picture(queries[0].file))  # The first call builds tables.
        features = []
        for sighting in progress([*queries, *gallery], name):
            crop, start = read_picture(sighting.file), time.process_time()
            features.append(describe(crop))
            costs[name] += 1000 * (time.process_time() - start) / (len(queries) + len(gallery))
        cosines[name] = np.stack(features[: len(queries)]) @ np.stack(features[len(queries) :]).T
    reports = {}
    for name, method in methods.items():
        if method.weights.keys() <= describers.keys():
            reports[name] = ReidReport.of(method.distances(cosines), *labels)
            reports[name].ms_per_crop = sum(costs[feature] for feature in method.weights)
    return reports
