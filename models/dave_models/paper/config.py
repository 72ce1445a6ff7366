"""The published sizes and label sets."""

from typing import Literal

from dave_models.aln.config import AlnConfig
from dave_models.fvpn.config import Pyramid
from dave_models.labels import POSES, UNKNOWN

WINDOW_PX = 60
"""What one cell of the heatmap sees, and the side of the FVPN's training pictures."""
CELL_PX = 4
MARGIN = 1.5
"""The paper's m, by which a hot spot grows into a box. A window is also this much larger than its vehicle."""
BLANK = 128
"""The gray that lies around every picture."""

CATCH_ALL = UNKNOWN
"""The class of the colours and types that were not chosen for training."""
LABELS = {
    "pose": POSES,
    "color": (CATCH_ALL, "black", "white", "gray", "red", "blue"),
    "type": (CATCH_ALL, "mpv", "suv", "sedan", "hatchback", "van", "pickup"),
}
ALN = AlnConfig(backbone="googlenet", crop_px=224, labels=LABELS)


class PaperFvpnConfig(Pyramid, frozen=True):
    network: Literal["fvpn"] = "fvpn"
    preset: Literal["paper"] = "paper"
    levels: int = 10
    enlargement: float = 2
    """Of the first level over `long_side_px`, so that a window fits the smallest vehicle that `fast` is scored on."""
    threshold: float = 0.5
    peak_radius: int = 8
    """In cells of the unified heatmap."""
