"""What the paper's networks learn from: boxes on vehicles with their labels, and boxes on none."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dave_models.aln.config import AlnConfig
from dave_models.arrays import Floats, Pixels
from dave_models.boxes import areas, centres, intersections, sizes
from dave_models.datasets.crops import Crop
from dave_models.datasets.scenes import Scene
from dave_models.paper.atlas import Atlas, octaves
from dave_models.paper.config import CATCH_ALL
from dave_models.paper.equations import MISSING
from dave_models.planes import shrink

Rows = NDArray[np.int64]
_BACKGROUNDS_PER_SCENE, _MISSES_PER_VEHICLE = 100, 16
_LENGTHS = (0.025, 0.7)
"""Of a background box, as a share of its picture's long side."""
_OFF_CENTRE, _OFF_SCALE = 0.45, 1.5
"""A box misses a vehicle if it lies this share of its size aside, or is this many times too large or small."""


class Corpus:
    """A table of `boxes` in pixels of `pictures` of the `atlas`, of which the first `vehicles` rows are vehicles.

    `labels` are as `aln_loss` takes them. A box is `framed` if its picture shows what surrounds it, as the FVPN needs.
    """

    def __init__(self, crops: Sequence[Crop], scenes: Sequence[Scene], config: AlnConfig, *, threads: int) -> None:
        """A crop lies in one of `scenes`, or else is a photo of its own. The scenes also give the background."""
        crops = sorted(crops, key=lambda crop: not crop.vehicle)
        number = {scene: index for index, scene in enumerate(scenes)}
        with ThreadPoolExecutor(threads) as pool:
            pictures = list(pool.map(lambda scene: octaves(replace(scene).picture), scenes))  # A copy is not kept.
            photos = pool.map(lambda crop: _photo(crop, config.crop_px), [c for c in crops if c.scene not in number])
            rows = []
            for crop in crops:
                if crop.scene in number:
                    rows.append((number[crop.scene], crop.corners[None]))
                else:
                    picture, box = next(photos)
                    rows.append((len(pictures), box[None]))
                    pictures.append(picture)
        rng = np.random.default_rng(0)
        rows += [(n, backgrounds(scene, pictures[n][0].shape[1::-1], rng)) for n, scene in enumerate(scenes)]

        self.vehicles, self.atlas = sum(crop.vehicle for crop in crops), Atlas(pictures)
        self.pictures = torch.from_numpy(np.repeat([index for index, _ in rows], [len(boxes) for _, boxes in rows]))
        self.boxes = torch.from_numpy(np.concatenate([boxes for _, boxes in rows], dtype=np.float32))
        self.labels = torch.full((len(self), len(config.labels)), MISSING)
        self.labels[: len(crops)] = torch.from_numpy(label_rows(crops, config))
        self.framed = torch.ones(len(self), dtype=torch.bool)
        self.framed[: len(crops)] = torch.tensor([crop.box is not None for crop in crops])

    def __len__(self) -> int:
        return len(self.boxes)

    def balanced_rows(self) -> Rows:
        """Every vehicle, and as many backgrounds if there are."""
        others = np.random.default_rng(0).permutation(np.arange(self.vehicles, len(self)))[: self.vehicles]
        return np.concatenate([np.arange(self.vehicles), others])

    def truth(self, rows: Rows) -> NDArray[np.int64]:
        """Whether each is a vehicle, then its labels."""
        return np.column_stack([rows < self.vehicles, self.labels.cpu().numpy()[rows]])

    def cut(self, rows: Tensor, side_px: int) -> Tensor:
        """Tight crops, as the ALN takes them."""
        return self.atlas.cut(self.pictures[rows], self.boxes[rows], side_px)

    def move_to(self, device: str) -> None:
        if self.boxes.device.type == device:
            return
        self.atlas.move_to(device)
        table = self.pictures, self.boxes, self.labels, self.framed
        self.pictures, self.boxes, self.labels, self.framed = (column.to(device) for column in table)


def _photo(crop: Crop, crop_px: int) -> tuple[list[Pixels], Floats]:
    """No larger than the ALN can use."""
    crop = replace(crop, scene=replace(crop.scene))
    scale = min(1.0, crop_px / float(sizes(crop.corners).max()))
    width, height = (max(1, round(side * scale)) for side in crop.picture.shape[1::-1])
    return octaves(shrink(crop.picture, width, height)), crop.corners * scale


def label_rows(crops: Sequence[Crop], config: AlnConfig) -> NDArray[np.int64]:
    """A value that the ALN has no class for falls to the catch-all. A choice of classes counts as no label."""
    rows = np.full((len(crops), len(config.labels)), MISSING)
    for column, (attribute, values) in enumerate(config.labels.items()):
        index = {value: number for number, value in enumerate(values)}
        for row, crop in enumerate(crops):
            classes = {index.get(value, index.get(CATCH_ALL, MISSING)) for value in crop.labels.get(attribute, ())}
            rows[row, column] = classes.pop() if len(classes) == 1 else MISSING
    return rows


def backgrounds(scene: Scene, extent: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Boxes anywhere in the scene, and near misses of its vehicles. Without those, every part of one would fire."""
    near = np.repeat(scene.boxes, _MISSES_PER_VEHICLE, axis=0)
    low, high = np.multiply(_LENGTHS, max(extent))
    lengths = low * (high / low) ** (rng.random((_BACKGROUNDS_PER_SCENE, 1)) ** 2)  # Most windows are small ones.
    shapes = rng.uniform(0.5, 1, (_BACKGROUNDS_PER_SCENE, 2)) * (1.4, 1)
    middles = np.vstack(
        [rng.random(shapes.shape) * extent, centres(near) + sizes(near) * rng.normal(0, 0.45, (len(near), 2))]
    )
    sides = np.vstack(
        [lengths * shapes / shapes.max(1, keepdims=True), sizes(near) * rng.lognormal(0, 0.65, (len(near), 1))]
    )
    boxes = np.hstack([middles - sides / 2, middles + sides / 2])

    known = np.concatenate([scene.boxes, scene.ignored])
    aside = (np.abs(middles[:, None] - centres(known)) > _OFF_CENTRE * sizes(known)).any(2)
    ratio = sides.max(1)[:, None] / (sizes(known).max(1) + 1e-6)
    missed = (aside | (ratio > _OFF_SCALE) | (ratio < 1 / _OFF_SCALE)).all(1)
    clear = intersections(boxes, scene.ignored).max(1, initial=0) < areas(boxes) / 2
    seen = ((middles >= 0) & (middles <= extent)).all(1) & (sides.max(1) >= low)
    found: Floats = boxes[missed & clear & seen]
    return found
