"""Learning that two views show one vehicle: which vehicles meet in a batch, and the loss."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from dave_models.arrays import Floats
from dave_models.datasets.identities import Identity, Kind
from dave_models.errors import DaveError
from dave_models.reid.embeddings import unit
from dave_models.reid.metrics import ReidReport

_SHARES: dict[Kind, float] = {"tracks": 0.22, "look-alikes": 0.13, "singles": 0.65}
"""Of a batch. On held-out cameras, more look-alikes helped between photos and hurt along tracks."""
_TEMPERATURE = 0.1
_FROM_A_PLACE = 12
_IMPOSSIBLE = -1e4


def check_held_out(identities: Sequence[Identity], held_out: Sequence[str]) -> None:
    places = sorted({each.place for each in identities})
    if unknown := [pattern for pattern in held_out if not any(fnmatchcase(place, pattern) for place in places)]:
        raise DaveError(f"cannot hold out {', '.join(unknown)}; the cameras are {', '.join(places)}")


class Crowds:
    """Draws vehicles that were seen in the same few places. Their background and light then tell nothing."""

    def __init__(self, identities: Sequence[Identity], held_out: Sequence[str]) -> None:
        """`held_out` are names of places, in which `*`, `?` and `[1-5]` work as in a shell."""
        self._frames = np.array([each.frames for each in identities])
        names, self._places = np.unique([each.place for each in identities], return_inverse=True)
        held = {name for name in names if any(fnmatchcase(name, pattern) for pattern in held_out)}
        self.validation, self._training = defaultdict[Kind, list[int]](list), defaultdict[Kind, list[int]](list)
        for number, identity in enumerate(identities):
            (self.validation if identity.place in held else self._training)[identity.kind].append(number)
        self.trainees = [number for numbers in self._training.values() for number in numbers]
        if len(self.trainees) < 2:
            raise DaveError("fewer than two vehicles are left to train on")

    def draw(self, count: int, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Up to `count` identities' numbers, and which pairs of them may be one vehicle, tracked twice."""
        whole, parts = sum(_SHARES[kind] for kind in self._training), []
        for kind, numbers in self._training.items():
            wanted, places = min(max(2, round(count * _SHARES[kind] / whole)), len(numbers)), self._places[numbers]
            sizes = np.bincount(places)
            favoured = rng.choice(len(sizes), wanted // _FROM_A_PLACE + 1, p=sizes**0.5 / (sizes**0.5).sum())
            chances = np.where(np.isin(places, favoured), 1 / sizes[places], 1e-8)
            parts.append(rng.choice(numbers, wanted, replace=False, p=chances / chances.sum()))
        chosen = np.concatenate(parts)
        places, (came, went) = self._places[chosen], self._frames[chosen].T
        return chosen, (places == places[:, None]) & ((came > went[:, None]) | (went < came[:, None]))


def contrast(features: Tensor, doubtful: Tensor) -> Tensor:
    """Each row of the first half should be nearest to the same row of the second half, and the other way round."""
    units, rows = functional.normalize(features.float()), torch.arange(len(features), device=features.device)
    logits = (units @ units.T / _TEMPERATURE).masked_fill(doubtful.repeat(2, 2) | (rows == rows[:, None]), _IMPOSSIBLE)
    return functional.cross_entropy(logits, rows.roll(len(doubtful)))


def pairs_map(asked: Floats, known: Floats) -> float:
    """The mAP with which each row of `asked` finds the same row of `known`."""
    queries, gallery = ([(row, camera) for row in range(len(asked))] for camera in (0, 1))
    return ReidReport.of(-unit(asked) @ unit(known).T, queries, gallery).mean_ap
