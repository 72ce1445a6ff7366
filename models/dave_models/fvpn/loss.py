"""The FVPN's loss: the heatmap learns how good each cell's box is, and the best cells learn the box."""

import torch
from torch import Tensor
from torch.nn import functional

from dave_models.fvpn.config import STRIDE

_CELLS_PER_VEHICLE = 6
_BOX_WEIGHT = 2.5


def _overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes that broadcast against each other."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    hull = (torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared + 1e-6
    return shared / union, shared / union - 1 + union / hull


def fvpn_loss(logits: Tensor, boxes: Tensor, centres: Tensor, truth: Tensor) -> dict[str, Tensor]:
    """Quality focal loss on `logits` (n, cells) and GIoU loss on `boxes` (n, cells, 4).

    `truth` has a row for each labelled box of the batch: the window's index, x1, y1, x2, y2 in pixels, the
    height that its peak should reach (0 for a region to ignore) and how far its edges are to be trusted.
    """
    window, target, peak, trust = truth[:, 0].long(), truth[:, 1:5], truth[:, 5], truth[:, 6]
    with torch.no_grad():
        middle, half = (target[:, :2] + target[:, 2:]) / 2, (target[:, 2:] - target[:, :2]) / 2
        # The floor gives a vehicle smaller than a cell some cells of its own.
        offset = (centres - middle[:, None]).abs() / half.clamp(min=0.75 * STRIDE)[:, None]
        inside = (offset < 1).all(2)
        overlap = _overlaps(boxes[window], target[:, None])[0]
        nearness = (-2 * offset.square().sum(2)).exp()
        fitness = (overlap + 0.05) ** 4 * logits[window].sigmoid().sqrt() * nearness * inside * (peak > 0)[:, None]
        best, cells = fitness.topk(_CELLS_PER_VEHICLE, dim=1)
        vehicle, rank = (best > 0).nonzero(as_tuple=True)
        cell = cells[vehicle, rank]
        # A cell wanted by two vehicles goes to the one that its box already fits better.
        flat, claim = window[vehicle] * logits.shape[1] + cell, overlap[vehicle, cell]
        won = claim >= logits.new_zeros(logits.numel()).scatter_reduce(0, flat, claim, "amax")[flat]
        vehicle, rank, cell, flat = vehicle[won], rank[won], cell[won], flat[won]

        share = (best[vehicle, rank] / best[vehicle, 0]).sqrt()
        quality = share * overlap.gather(1, cells).amax(1)[vehicle] * peak[vehicle]
        heat = logits.new_zeros(logits.numel()).index_put((flat,), quality).view_as(logits)
        ignored = torch.zeros_like(logits).index_add(0, window, (inside & (peak == 0)[:, None]).float()) > 0
        counted = ~ignored | (heat > 0)
        total = quality.sum().clamp(min=1)

    entropy = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
    focus = (logits.sigmoid() - heat).abs().add(1e-4).pow(1.5)
    misfit = 1 - _overlaps(boxes[window[vehicle], cell], target[vehicle])[1]
    weight = share * trust[vehicle]
    return {
        "heatmap": 2 * (entropy * focus * counted).sum() / total,
        "box": _BOX_WEIGHT * (misfit * weight).sum() / weight.sum().clamp(min=1),
    }
