"""mAP and the cumulative match characteristic, under VeRi's cross-camera protocol."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from dave_models.arrays import Floats
from dave_models.errors import DaveError

_RANKS = 50


class ReidReport(BaseModel):
    queries: int
    """Those that another camera saw too. The others cannot be scored."""
    mean_ap: float
    hit_at_1: float
    hit_at_5: float
    cmc: list[float]
    """The share of queries with a match among the first 1, 2, 3 … answers."""
    ms_per_crop: float | None = None

    @classmethod
    def of(cls, distances: Floats, queries: ArrayLike, gallery: ArrayLike) -> Self:
        """`distances` is (queries, gallery). The other two hold a row of vehicle and camera for each picture.

        A query's own vehicle in its own camera counts as neither right nor wrong. A tie goes to the wrong answer.
        """
        (vehicles, cameras), precisions, firsts = np.asarray(gallery).T, [], []
        for row, (vehicle, camera) in zip(distances, np.asarray(queries), strict=True):
            same = vehicles == vehicle
            if len(right := np.sort(row[same & (cameras != camera)])):
                found = np.arange(1, len(right) + 1)
                ranks = found + np.searchsorted(np.sort(row[~same]), right, side="right")
                precisions.append((found / ranks).mean())
                firsts.append(ranks[0])
        if not firsts:
            raise DaveError("no query's vehicle is in the gallery under another camera, so there is nothing to score")
        cmc = (np.array(firsts)[:, None] <= np.arange(1, _RANKS + 1)).mean(0).tolist()
        return cls(queries=len(firsts), mean_ap=float(np.mean(precisions)), hit_at_1=cmc[0], hit_at_5=cmc[4], cmc=cmc)
