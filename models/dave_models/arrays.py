"""Names for the array types that cross module borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Pixels = NDArray[Any]
"""uint8. Left open because OpenCV's stubs do not keep the type of what they are given."""
