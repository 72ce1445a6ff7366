"""What an FVPN is built from."""

from typing import Literal

from pydantic import BaseModel

STRIDE = 8
"""Pixels of a pyramid level to one cell of its heatmap."""


class FvpnConfig(BaseModel, frozen=True):
    """The defaults are the `fast` preset."""

    network: Literal["fvpn"] = "fvpn"
    widths: tuple[int, int, int] = (24, 32, 64)
    """Channels at strides 4, 8 and 16. Multiples of 8 fill an AVX2 register."""
    depths: tuple[int, int] = (2, 4)
    """Residual convolutions at strides 8 and 16."""
    long_side_px: int = 640
    """The size of the pyramid's first level, unless a camera asks for another."""
    level_ratio: float = 3.0
    smallest_px: float = 8
    """A level answers for vehicles whose longer side is from here to `largest_px`."""
    largest_px: float = 88
    blind_px: float = 128
    """Confidence fades to nothing between `largest_px` and here, where the next level has taken over."""
