"""Telling a trailer from a following vehicle. Only from the side: in other views close vehicles' boxes touch too."""

import numpy as np
from numpy.typing import NDArray

from dave.tracking.border import is_whole
from dave_models.arrays import Floats
from dave_models.boxes import sizes

_GAP, _LEVEL = 0.2, 0.15
"""How far apart the two boxes, and their lower edges, may be: as shares of the tractor's width and height."""
_LONGER = 1.2
"""A trailer is longer than what pulls it, which one motorcycle behind another is not."""
_TOO_FAST_TO_TOUCH = 1.5
"""Own lengths a second. For a car it is 25 km/h, at which drivers keep more than a length apart."""


def hitched(box: Floats, tractors: Floats) -> NDArray[np.bool_]:
    """Whether `box` could hang on to each of `tractors`."""
    width, height = sizes(tractors).T
    gap = np.maximum(tractors[:, 0] - box[2], box[0] - tractors[:, 2])
    long = (box[2] - box[0] > _LONGER * width) | ~is_whole(box[None])
    near = (gap < _GAP * width) & (np.abs(tractors[:, 3] - box[3]) < _LEVEL * height)
    return np.asarray(near & long)


def pulling(box: Floats, tractors: Floats, velocities: Floats) -> NDArray[np.bool_]:
    """Whether each of `tractors` is hitched to `box`, and ahead of it at speed across the picture."""
    across, down = np.abs(velocities / sizes(tractors)).T
    ahead = np.where(velocities[:, 0] > 0, tractors[:, 2] > box[2], tractors[:, 0] < box[0])
    fast = (across > _TOO_FAST_TO_TOUCH) & (across > 3 * down)
    return np.asarray(hitched(box, tractors) & ahead & fast)
