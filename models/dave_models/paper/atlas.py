"""Many pictures in one tensor, from which a whole batch of crops is cut at once, on the GPU where there is one."""

import cv2
import numpy as np
import torch
from torch import Tensor

from dave_models.arrays import Pixels
from dave_models.paper.config import BLANK
from dave_models.planes import shrink

_OCTAVES = 5
"""Each picture is also kept at a half, a quarter and so on, so that shrinking a crop does not alias."""


def octaves(picture: Pixels) -> list[Pixels]:
    """A BGR picture as `Atlas` takes it."""
    found: list[Pixels] = [cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)]
    while len(found) < _OCTAVES:
        found.append(shrink(found[-1], max(1, found[-1].shape[1] // 2), max(1, found[-1].shape[0] // 2)))
    return found


class Atlas:
    def __init__(self, pictures: list[list[Pixels]]) -> None:
        """Takes `pictures` apart as it copies them, so that they are never in memory twice."""
        shapes = np.array([[octave.shape[1::-1] for octave in picture] for picture in pictures])
        ends = shapes.prod(2).cumsum().reshape(-1, _OCTAVES)
        starts, pixels = ends - shapes.prod(2), np.empty((ends[-1, -1], 3), np.uint8)
        while pictures:
            for octave, start in zip(pictures.pop(), starts[len(pictures)], strict=True):
                pixels[start : start + octave.size // 3] = octave.reshape(-1, 3)
        self._pixels, self._starts, self._shapes = map(torch.from_numpy, (pixels, starts, shapes))

    def move_to(self, device: str) -> None:
        """Unless the pictures would take over half of the GPU's free memory. They are then cut on the CPU."""
        if device == "cuda" and self._pixels.numel() < torch.cuda.mem_get_info()[0] / 2:
            self._pixels, self._starts, self._shapes = (
                x.to(device) for x in (self._pixels, self._starts, self._shapes)
            )

    def cut(self, pictures: Tensor, boxes: Tensor, side_px: int) -> Tensor:
        """`boxes` (n, 4), in pixels of `pictures` (n,), as RGB squares (n, side, side, 3) of 0..255."""
        device, pictures, boxes = boxes.device, pictures.to(self._pixels.device), boxes.to(self._pixels.device)
        extent = boxes[:, 2:] - boxes[:, :2]
        octave = (extent.amin(1) / side_px).clamp(min=1).log2().long().clamp(max=_OCTAVES - 1)
        shape = self._shapes[pictures, octave][..., None]
        steps = (torch.arange(side_px, device=boxes.device) + 0.5) / side_px
        places = (boxes[:, :2, None] + extent[..., None] * steps) * shape / self._shapes[pictures, 0][..., None]
        inside = (places >= 0) & (places <= shape)
        below = (places - 0.5).floor()
        weights = places - 0.5 - below
        low, high = (torch.minimum(each.long().clamp(min=0), shape - 1) for each in (below, below + 1))

        def row(ys: Tensor) -> Tensor:
            starts = (self._starts[pictures, octave][:, None] + ys * shape[:, 0])[..., None]
            left, right = (self._pixels[starts + xs[:, None, 0]].float() for xs in (low, high))
            return left.lerp_(right, weights[:, 0, None, :, None])

        squares = row(low[:, 1]).lerp_(row(high[:, 1]), weights[:, 1, :, None, None])
        return squares.masked_fill_(~(inside[:, 1, :, None] & inside[:, 0, None, :])[..., None], BLANK).to(device)
