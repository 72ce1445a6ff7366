"""Finding a vehicle again by the ALN's pooled feature."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from dave_models.aln.config import AlnConfig
from dave_models.aln.network import Aln
from dave_models.arrays import Floats, Pixels
from dave_models.checkpoint import Checkpoint
from dave_models.networks import restore
from dave_models.planes import shrink


def load_describer(checkpoint: Checkpoint, *, device: str, threads: int) -> Callable[[Pixels], Floats]:
    """From a BGR crop to its feature. It runs in torch, as an export may give the embedding in its place."""
    torch.set_num_threads(threads)
    aln, side = restore(checkpoint).to(device), AlnConfig.model_validate_json(checkpoint.config_json).crop_px
    assert isinstance(aln, Aln)

    @torch.inference_mode()
    def describe(crop: Pixels) -> Floats:
        return aln.pool(torch.tensor(shrink(crop, side, side)[None], device=device).flip(3))[0].double().cpu().numpy()

    return describe


def nearest(queries: Floats, gallery: Floats, count: int) -> tuple[NDArray[np.intp], Floats]:
    """For each query, the rows of the `count` nearest features of `gallery`, and their Euclidean distances."""
    squares = (queries**2).sum(1, keepdims=True) - 2 * queries @ gallery.T + np.einsum("ij,ij->i", gallery, gallery)
    rows = np.argsort(squares, axis=1, kind="stable")[:, :count]
    return rows, np.sqrt(np.take_along_axis(squares, rows, 1).clip(0))


def matching_rates(queries: Floats, gallery: Floats, ranks: Sequence[int]) -> dict[int, float]:
    """For each k of `ranks`, the share of queries whose partner, in the same row of `gallery`, is in their top k."""
    found = nearest(queries, gallery, max(ranks))[0] == np.arange(len(queries))[:, None]
    return {rank: float(found[:, :rank].any(1).mean()) for rank in ranks}
