"""Batches for the ALN: every kind of crop in its share, all made to look as if a camera had taken them."""

from collections import Counter

import cv2
import numpy as np
from numpy.typing import NDArray

from dave_models.aln.config import AlnConfig
from dave_models.arrays import Floats, Pixels
from dave_models.boxes import sizes
from dave_models.datasets.crops import Crop
from dave_models.datasets.weather import degrade, log_uniform, obstruct, relight
from dave_models.planes import shrink

_GROUP_BOOST = {"sheets": 3.5, "cameras": 2, "far": 0.5, "false alarms": 1.6, "stanford": 1.8, "rendered": 0.6}
"""A group's share is the root of its size times this, so that large groups do not drown small ones."""
_RARITY = 0.2
"""Within a group, a colour or type that is a thousand times rarer is drawn four times as often."""
_RARE_ON_ROADS = {"coupe": 0.35, "convertible": 0.2}
"""Web photos favour sports cars."""
_COARSEST_PX = 26
_REPAINTED = 0.2
"""The share of crops that are shown by night, in gray or in other paint, and then teach no colour."""


class CropSampler:
    def __init__(self, crops: list[Crop], config: AlnConfig) -> None:
        self._crops, self._config = crops, config
        self._truth = truth_rows(crops, config)
        blank = np.zeros(config.width, np.float32)
        self._chances = np.stack([blank if crop.chances is None else crop.chances for crop in crops])
        weights = np.ones(len(crops))
        for attribute in ("color", "type"):
            belief = (self._chances + self._truth)[:, config.columns[attribute]]
            belief /= belief.sum(1, keepdims=True) + 1e-6
            usual = belief.mean(0) / (belief.mean(0).max() + 1e-6) + 1e-3
            wanted = usual**-_RARITY * [_RARE_ON_ROADS.get(value, 1) for value in config.labels[attribute]]
            weights *= 1 + belief @ (wanted - 1)
        groups = np.array([crop.group for crop in crops])
        for group, size in Counter(groups.tolist()).items():
            weights[groups == group] *= _GROUP_BOOST.get(group, 1) * size**0.5 / weights[groups == group].sum()
        self._shares = weights / weights.sum()

    def batch(self, rng: np.random.Generator, count: int) -> tuple[Pixels, NDArray[np.bool_], Floats]:
        """RGB squares, their `truth_rows`, and a teacher's chances, which are zero where it was not asked."""
        rows, repainted = rng.choice(len(self._crops), count, p=self._shares), rng.random(count) < _REPAINTED
        truth, chances, color = self._truth[rows], self._chances[rows], self._config.columns["color"]
        truth[repainted, color], chances[repainted, color] = False, 0
        squares = [self._roughen(self._crops[row], rng, not wild) for row, wild in zip(rows, repainted, strict=True)]
        return np.stack(squares), truth, chances

    def _roughen(self, crop: Crop, rng: np.random.Generator, keep_color: bool) -> Pixels:
        side, extent = self._config.crop_px, sizes(crop.corners)
        jitter = (rng.normal(0, 0.04, 4) + rng.uniform(-0.01, 0.06) * np.array([-1, -1, 1, 1])) * np.tile(extent, 2)
        square = shrink(crop.cut(crop.corners + jitter), side, side)
        if rng.random() < (0.6 if crop.box is None else 0.3):  # Photos are taken level; cameras see roads at a slant.
            turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 8), rng.uniform(0.88, 1.05))
            square = cv2.warpAffine(square, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)
        square = relight(square, rng, keep_color=keep_color)
        if not keep_color or rng.random() < 0.3:
            square = obstruct(square, rng)
        detail = log_uniform(rng, _COARSEST_PX, 1.6 * side) / side
        square = degrade(square, rng, detail=detail if detail * side < extent.max() else 1)
        return cv2.cvtColor(cv2.flip(square, 1) if rng.random() < 0.5 else square, cv2.COLOR_BGR2RGB)


def truth_rows(crops: list[Crop], config: AlnConfig) -> NDArray[np.bool_]:
    """Laid out as the ALN's scores: whether it is a vehicle, then the values that each attribute may have."""
    rows, columns = np.zeros((len(crops), config.width), bool), config.columns
    for row, crop in zip(rows, crops, strict=True):
        row[0] = crop.vehicle
        for attribute in crop.labels.keys() & columns:
            row[columns[attribute]] = [value in crop.labels[attribute] for value in config.labels[attribute]]
    return rows
