"""The cells of the heatmaps: where each lies, and how its five numbers become a score and a box."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from dave_models.fvpn.config import STRIDE

_PRIOR_LOGIT = -4.0  # Nearly every cell is background; starting there keeps the first steps calm.
_PRIOR_SIZE, _REACH = 4, 2
"""In strides: the side of a cell's box at first, and the unit of its offset."""


def cell_head(features: int) -> nn.Conv2d:
    head = nn.Conv2d(features, 5, 1)
    nn.init.normal_(head.weight, std=0.01)
    head.bias = nn.Parameter(torch.tensor([_PRIOR_LOGIT, 0, 0, 0, 0]))
    return head


def _centres(rows: int, columns: int, stride: int, device: torch.device) -> Tensor:
    y, x = torch.meshgrid(torch.arange(rows, device=device), torch.arange(columns, device=device), indexing="ij")
    return (torch.stack([x, y], dim=2).flatten(0, 1) + 0.5) * stride


@lru_cache(16)
def cell_centres(height: int, width: int, heatmaps: int, device: torch.device) -> Tensor:
    """x and y in pixels of every cell of a level of that size, (cells, 2), in the order of `read_cells`."""
    strides = [STRIDE << index for index in range(heatmaps)]
    return torch.cat([_centres(-(-height // stride), -(-width // stride), stride, device) for stride in strides])


def read_cells(heatmaps: list[Tensor]) -> tuple[Tensor, Tensor]:
    """From maps (n, 5, rows, columns), finest first, to logits (n, cells) and boxes (n, cells, 4) in pixels."""
    logits, boxes = [], []
    for index, heatmap in enumerate(heatmaps):
        stride, cells = STRIDE << index, heatmap.float().flatten(2).transpose(1, 2)
        centres = _centres(heatmap.shape[2], heatmap.shape[3], stride, cells.device) + cells[..., 1:3] * (
            _REACH * stride
        )
        halves = cells[..., 3:].clamp(max=3).exp() * (_PRIOR_SIZE * stride / 2)
        logits.append(cells[..., 0])
        boxes.append(torch.cat([centres - halves, centres + halves], dim=2))
    return torch.cat(logits, dim=1), torch.cat(boxes, dim=1)
