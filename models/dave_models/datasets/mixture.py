"""Batches for the ALN: every kind of crop in its share, all made to look as if a camera had taken them."""

from collections import Counter

import cv2
import numpy as np
from numpy.typing import NDArray

from dave_models.aln.config import AlnConfig
from dave_models.arrays import Floats, Pixels
from dave_models.boxes import sizes
from dave_models.datasets.crops import Crop
from dave_models.datasets.weather import degrade, log_uniform, relight
from dave_models.planes import shrink

_GROUP_BOOST = {"cameras": 1.0, "cameras with colour": 2.2, "false alarms": 2.2, "poses": 1.8, "stanford": 1.5}
"""A group's share is the root of its size times this, so that large groups do not drown small ones."""
_RARE_ON_ROADS: dict[tuple[str, ...], float] = {("coupe",): 0.3, ("convertible",): 0.15}
"""Web photos favour sports cars."""
_COARSEST_PX = 20


class CropSampler:
    def __init__(self, crops: list[Crop], config: AlnConfig) -> None:
        self._crops, self._config = crops, config
        groups = Counter(crop.group for crop in crops)
        weights = np.array(
            [
                _GROUP_BOOST.get(crop.group, 1)
                / groups[crop.group] ** 0.5
                * _RARE_ON_ROADS.get(crop.labels.get("type", ()), 1)
                for crop in crops
            ]
        )
        self._shares = weights / weights.sum()

    def batch(self, rng: np.random.Generator, count: int) -> tuple[Pixels, NDArray[np.bool_]]:
        """RGB squares and their `truth_rows`."""
        crops = [self._crops[choice] for choice in rng.choice(len(self._crops), count, p=self._shares)]
        return np.stack([self._roughen(crop, rng) for crop in crops]), truth_rows(crops, self._config)

    def _roughen(self, crop: Crop, rng: np.random.Generator) -> Pixels:
        side, extent = self._config.crop_px, sizes(crop.corners)
        jitter: Floats = rng.normal(0, 0.045, 4) * np.tile(extent, 2)
        square = shrink(crop.cut(crop.corners + jitter), side, side)
        if crop.box is None and rng.random() < 0.5:  # Photos are taken level; cameras see roads at a slant.
            turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 8), rng.uniform(0.9, 1.05))
            square = cv2.warpAffine(square, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)
        square = relight(square, rng, keep_color="color" in crop.labels)
        detail = log_uniform(rng, _COARSEST_PX, 1.5 * side) / side
        square = degrade(square, rng, detail=detail if detail * side < extent.max() else 1)
        return square[:, :: rng.choice([1, -1]), ::-1]


def truth_rows(crops: list[Crop], config: AlnConfig) -> NDArray[np.bool_]:
    """Laid out as the ALN's scores: whether it is a vehicle, then the values that each attribute may have."""
    rows = np.zeros((len(crops), config.width), bool)
    for row, crop in zip(rows, crops, strict=True):
        row[0] = crop.vehicle
        for attribute, values in crop.labels.items():
            row[config.columns[attribute]] = [value in values for value in config.labels[attribute]]
    return rows
