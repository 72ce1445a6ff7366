"""The ALN's branch for the embedding. It only reads the backbone, so training it changes no other answer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from dave_models.aln.config import EmbeddingConfig
from dave_models.reid.embeddings import WIDTH

_CELL_PX = 16


def summarise(pixels: Tensor, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """What the head reads: the pixels and the early maps on one grid (n, cells, channels), and the last map's mean.

    The last map has learnt to overlook what tells two gray hatchbacks apart. The early ones still hold it.
    """
    side = pixels.shape[-1] // _CELL_PX
    cells = torch.cat([functional.adaptive_avg_pool2d(each, side) for each in (pixels, *maps[:-1])], 1)
    return cells.flatten(2).transpose(1, 2), maps[-1].mean((2, 3))


class EmbeddingHead(nn.Module):
    """Each of a few parts chooses its cells by attention, and so can follow the vehicle and leave the road out."""

    def __init__(self, config: EmbeddingConfig, cells: int, channels: int, pooled: int) -> None:
        super().__init__()
        self.cell_norm = nn.BatchNorm1d(channels, affine=False)
        self.local = nn.Sequential(nn.Linear(channels, config.hidden), nn.ReLU())
        self.attention, self.places = nn.Linear(config.hidden, config.parts), nn.Embedding(cells, config.parts)
        nn.init.zeros_(self.places.weight)
        joined = config.parts * config.hidden + pooled
        self.mix = nn.Sequential(
            nn.BatchNorm1d(joined), nn.Linear(joined, WIDTH, bias=False), nn.BatchNorm1d(WIDTH, affine=False)
        )

    def forward(self, cells: Tensor, pooled: Tensor) -> Tensor:
        """(n, `WIDTH`), not yet of unit length."""
        local = self.local(self.cell_norm(cells.flatten(0, 1)).view_as(cells))
        parts = (self.attention(local) + self.places.weight).softmax(1).transpose(1, 2) @ local
        embeddings: Tensor = self.mix(torch.cat([parts.flatten(1), pooled], 1))
        return embeddings
