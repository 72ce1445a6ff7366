"""The paper's changes to its training pictures, on whole batches of squares (n, side, side, 3) of 0..255."""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

from dave_models.paper.config import MARGIN

GAINS = (0.6, 1.0, 1.4)
"""The paper triples its data with a darker and a brighter copy, and does not say by how much."""
_DETAILS = (1, 1, 1, 1, 0.7, 0.5, 0.35, 0.2)
_BLURS_PX = (0, 0, 0.6, 1.0)
_SCALE_SPREAD, _SHIFT = 1.2, 0.2
"""A window's vehicle varies in size by as much as the pyramid's levels leave, and lies this share of its size aside."""


def resampling(side_px: int, detail: float, blur_px: float = 0) -> Tensor:
    """The matrix that shrinks one axis to `detail` of its size, enlarges it again, and blurs it."""
    small = cv2.resize(np.eye(side_px), (side_px, max(1, round(side_px * detail))), interpolation=cv2.INTER_AREA)
    matrix = cv2.resize(small, (side_px, side_px))
    return torch.from_numpy(cv2.GaussianBlur(matrix, (1, 7), blur_px, sigmaY=blur_px) if blur_px else matrix).float()


def resample(squares: Tensor, matrices: Tensor) -> Tensor:
    """Applies a `resampling` (n or 1, side, side) along both axes."""
    return (matrices[:, None] @ squares.permute(0, 3, 1, 2) @ matrices[:, None].mT).permute(0, 2, 3, 1).float()


@cache
def _choices(side_px: int, downsample: bool, device: torch.device) -> Tensor:
    """Every mix of detail, blur and gain. A gain is shared between the two axes."""
    matrices = [resampling(side_px, detail if downsample else 1, blur) for detail in _DETAILS for blur in _BLURS_PX]
    return torch.stack([matrix * gain**0.5 for matrix in matrices for gain in GAINS]).to(device)


def augment(squares: Tensor, draws: Tensor, *, downsample: bool) -> Tensor:
    """`draws` (n,) in 0..1 choose the changes, so that a sample's window and crop can get the same ones."""
    choices = _choices(squares.shape[1], downsample, squares.device)
    return resample(squares, choices[(draws * len(choices)).long() % len(choices)]).clamp(0, 255)


def mirror(squares: Tensor, mirrored: Tensor) -> Tensor:
    return torch.where(mirrored[:, None, None, None], squares.flip(2), squares)


def frame(boxes: Tensor, vary: Tensor) -> tuple[Tensor, Tensor]:
    """A square window around each box, moved and scaled at random where `vary`; and within it, in 0..1, the box's
    left, top, width and height."""
    size, draws = boxes[:, 2:] - boxes[:, :2], (2 * torch.rand_like(boxes) - 1) * vary[:, None]
    side = MARGIN * size.amax(1, keepdim=True) * _SCALE_SPREAD ** draws[:, :1]
    room = (side - size) / 2
    inset = room + torch.minimum(_SHIFT * size, room) * draws[:, 2:]
    corner = boxes[:, :2] - inset
    return torch.cat([corner, corner + side], 1), torch.cat([inset, size], 1) / side
