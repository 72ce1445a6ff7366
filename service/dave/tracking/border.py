"""The picture's border, which cuts the boxes of vehicles that come and go."""

import numpy as np
from numpy.typing import NDArray

from dave_models.arrays import Floats

EDGE = 0.008
"""A box this near to the border is taken to be cut by it."""


def is_whole(boxes: Floats) -> NDArray[np.bool_]:
    return np.asarray(((boxes > EDGE) & (boxes < 1 - EDGE)).all(1))
