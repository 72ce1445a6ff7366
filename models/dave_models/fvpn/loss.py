"""The FVPN's losses. Nothing here waits for the GPU: no shape depends on a value."""

import torch
from torch import Tensor
from torch.nn import functional

from dave_models.fvpn.config import STRIDE

_CELLS_PER_VEHICLE = 6
_HEAT_WEIGHT, _BOX_WEIGHT = 2, 2.5
_ROAD_INTEREST = 0.01
"""How much a teacher's features count where it sees no vehicle."""


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]  # The gradient of `prod` would wait for the GPU, to look for zeros.


def _overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes that broadcast against each other."""
    shared = _area((torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0))
    hull = _area(torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])) + 1e-6
    union = _area(a[..., 2:] - a[..., :2]) + _area(b[..., 2:] - b[..., :2]) - shared + 1e-6
    return shared / union, shared / union - 1 + union / hull


def _quality_focal(logits: Tensor, heat: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
    return _HEAT_WEIGHT * entropy * (logits.sigmoid() - heat).abs().add(1e-4).pow(1.5)


def _misfit(boxes: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    return _BOX_WEIGHT * ((1 - _overlaps(boxes, target)[1]) * weight).sum() / weight.sum().clamp(min=1)


def fvpn_loss(logits: Tensor, boxes: Tensor, centres: Tensor, truth: Tensor, emptiness: Tensor) -> dict[str, Tensor]:
    """The heatmap, `logits` (n, cells), learns how good each cell's box is, and the best cells learn their `boxes`.

    `truth` has a row for each labelled box of the batch: the window's index, x1, y1, x2, y2 in pixels, the
    height that its peak should reach (0 for a region to ignore) and how far its edges are to be trusted.
    `emptiness` (n,) is how far to trust that a window holds no vehicles but those.
    """
    window, target, peak, trust = truth[:, 0].long(), truth[:, 1:5], truth[:, 5:6], truth[:, 6:]
    with torch.no_grad():
        middle, half = (target[:, :2] + target[:, 2:]) / 2, (target[:, 2:] - target[:, :2]) / 2
        # The floor gives a vehicle smaller than a cell some cells of its own.
        offset = (centres - middle[:, None]).abs() / half.clamp(min=0.75 * STRIDE)[:, None]
        inside = (offset < 1).all(2)
        overlap = _overlaps(boxes[window], target[:, None])[0]
        nearness = (-2 * offset.square().sum(2)).exp()
        fitness = (overlap + 0.05) ** 4 * logits[window].sigmoid().sqrt() * nearness * inside * (peak > 0)
        best, cells = fitness.topk(_CELLS_PER_VEHICLE, dim=1)
        flat, claim = window[:, None] * logits.shape[1] + cells, overlap.gather(1, cells) * (best > 0)

        def most(values: Tensor) -> Tensor:
            return logits.new_zeros(logits.numel()).scatter_reduce(0, flat.flatten(), values.flatten(), "amax")

        # A cell wanted by two vehicles goes to the one that its box already fits better.
        share = (best / best[:, :1].clamp(min=1e-20)).sqrt() * (claim >= most(claim)[flat])
        heat = most(share * claim.amax(1, keepdim=True) * peak).view_as(logits)
        ignored = torch.zeros_like(logits).index_add(0, window, (inside & (peak == 0)).float()) > 0
        counted = torch.where(heat > 0, 1, ~ignored * emptiness[:, None])

    chosen = boxes.flatten(0, 1).index_select(0, flat.flatten()).view(*flat.shape, 4)
    return {
        "heatmap": (_quality_focal(logits, heat) * counted).sum() / heat.sum().clamp(min=1),
        "box": _misfit(chosen, target[:, None], share * trust),
    }


def imitation_loss(logits: Tensor, boxes: Tensor, teacher_logits: Tensor, teacher_boxes: Tensor) -> Tensor:
    """Every cell learns the teacher's answer, doubts included."""
    heat = teacher_logits.sigmoid()
    weight = heat.square()
    return _quality_focal(logits, heat).sum() / weight.sum().clamp(min=1) + _misfit(boxes, teacher_boxes, weight)


def knowledge_loss(features: list[Tensor], teacher_features: list[Tensor], teacher_logits: Tensor) -> Tensor:
    """The share of the variance of a wider teacher's features, around vehicles, that ours cannot explain linearly.

    The best linear map is solved for in each batch, so there is no adapter to train and then to throw away.
    """
    heats = torch.split(teacher_logits.sigmoid(), [each[0, 0].numel() for each in features], dim=1)
    losses = []
    for own, theirs, heat in zip(features, teacher_features, heats, strict=True):
        weight = functional.max_pool2d(heat.reshape(len(own), 1, *own.shape[2:]), 3, 1, 1).view(-1, 1) + _ROAD_INTEREST
        weight = weight / weight.sum()
        own, theirs = (each.permute(0, 2, 3, 1).flatten(0, 2).float() for each in (own, theirs))
        own, theirs = ((each - weight.T @ each) * weight.sqrt() for each in (own, theirs))
        with torch.no_grad():
            ridge = 1e-3 * torch.eye(own.shape[1], device=own.device)
            lower = torch.linalg.cholesky_ex(own.T @ own + ridge)[0]  # `solve` would wait for the GPU.
            halfway = torch.linalg.solve_triangular(lower, own.T @ theirs, upper=False)
            mapping = torch.linalg.solve_triangular(lower.T, halfway, upper=True)
        losses.append((own @ mapping - theirs).square().sum() / theirs.square().sum().clamp(min=1e-6))
    return torch.stack(losses).mean()
