"""The teacher of the embedding: DINOv2 as it is, whose features tell shapes apart without any label."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import Dinov2Model

from dave_models.arrays import Floats, Pixels
from dave_models.planes import shrink

BACKBONE = "facebook/dinov2-small"
_SIDE_PX = 98
"""Seven patches. Camera crops are seldom larger."""
_MEAN, _DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


def load_teacher(device: str) -> Callable[[Sequence[Pixels]], Floats]:
    """From BGR crops to their class tokens."""
    network = Dinov2Model.from_pretrained(BACKBONE, dtype=torch.float32).to(device).eval()

    @torch.inference_mode()
    def describe(crops: Sequence[Pixels]) -> Floats:
        pixels = (np.stack([shrink(crop, _SIDE_PX, _SIDE_PX)[..., ::-1] for crop in crops]) - _MEAN) / _DEVIATION
        inputs = torch.tensor(pixels, dtype=torch.float32, device=device).permute(0, 3, 1, 2)
        return np.asarray(network(inputs).pooler_output.cpu())

    return describe
