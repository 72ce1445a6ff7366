"""The teacher of pose, colour and type: SigLIP 2, which has met most makes of car."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import SiglipVisionModel, logging

from dave_models.aln.config import AlnConfig
from dave_models.training.aln import AlnTask

BACKBONE = "google/siglip2-base-patch16-224"
CONFIG = AlnConfig(backbone=BACKBONE, crop_px=160)
"""Half the cost of its native 224, and camera crops are seldom larger."""


class AttributeTeacher(nn.Module):
    """Takes and gives what `Aln` does."""

    def __init__(self) -> None:
        super().__init__()
        logging.set_verbosity_error()  # It would list every weight of the text tower, which is left out on purpose.
        self.backbone = SiglipVisionModel.from_pretrained(BACKBONE, dtype=torch.float32)
        self.head = nn.Linear(self.backbone.config.hidden_size, CONFIG.width)
        nn.init.zeros_(self.head.weight)  # A random head's first gradients would spoil the backbone.

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        pixels = crops.permute(0, 3, 1, 2) / 127.5 - 1
        pooled = self.backbone(pixels, interpolate_pos_encoding=True).pooler_output
        return self.head(pooled), pooled


class AttributeTeacherTask(AlnTask):
    name = "attribute-teacher"
    rates = 2e-5, 1e-3

    def save(self, network: nn.Module, folder: Path) -> None:
        """Only its labels are kept."""
