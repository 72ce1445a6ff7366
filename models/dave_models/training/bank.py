"""The frozen backbone's features of many views, worked out once. Training on them is ten times as fast."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dave_models.aln.network import Aln
from dave_models.datasets.identities import Identity, as_another_camera
from dave_models.reid.head import summarise

Progress = Callable[[Sequence[Any], str], Iterable[Any]]
"""Yields the items, and may show how far it is under a title."""

_BATCH = 32
_ROWS_A_VIEW = {"tracks": 8, "look-alikes": 3, "singles": 6}
_MOST_ROWS = 48


def fill(path: Path, shape: tuple[int, int], rows: Callable[[range], NDArray[Any]], progress: Progress) -> NDArray[Any]:
    """A table in half precision, kept at `path`. An interrupted call is carried on by the next."""
    with path.open("ab") as file:
        done = file.tell() // (2 * shape[1] * _BATCH) * _BATCH if file.tell() < 2 * np.prod(shape) else shape[0]
        file.truncate(2 * shape[1] * done)
        for start in progress(range(done, shape[0], _BATCH), path.suffix[1:].capitalize()):
            file.write(rows(range(start, min(start + _BATCH, shape[0]))).astype(np.float16).tobytes())
    return np.memmap(path, np.float16, "r", shape=shape)


class Bank:
    """Identity `n` owns the rows from `starts[n]` up to `starts[n + 1]`, which run through its views in order."""

    def __init__(
        self, identities: Sequence[Identity], network: Aln, side: int, path: Path, *, device: str, progress: Progress
    ) -> None:
        counts = [min(_ROWS_A_VIEW[each.kind] * len(each.views), _MOST_ROWS) for each in identities]
        self.starts = np.cumsum([0, *counts])
        views = [
            each.views[row * len(each.views) // count]
            for each, count in zip(identities, counts, strict=True)
            for row in range(count)
        ]
        network = network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

        @torch.inference_mode()
        def read(rows: range) -> tuple[torch.Tensor, torch.Tensor]:
            rng = np.random.default_rng(rows.start)
            squares = [as_another_camera(views[row], views[rng.integers(len(views))], side, rng) for row in rows]
            return summarise(*network.maps(torch.tensor(np.stack(squares), device=device).flip(3)))

        def flat(rows: range) -> NDArray[Any]:
            return torch.cat([each.flatten(1) for each in read(rows)], 1).cpu().numpy()

        self._cells = read(range(1))[0].shape[1:]
        self._table = fill(path, (len(views), self._cells.numel() + network.width), flat, progress)

    def __getitem__(self, rows: NDArray[np.integer[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
        """What `summarise` gave, in half precision."""
        split = self._cells.numel()
        return self._table[rows, :split].reshape(-1, *self._cells), self._table[rows, split:]
