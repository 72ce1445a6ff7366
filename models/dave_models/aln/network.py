"""The ALN's layers: one backbone, and a linear head for verification and for each attribute."""

import timm
import torch
from torch import Tensor, nn

from dave_models.aln.config import AlnConfig
from dave_models.paper.backbones import BACKBONES

_IMAGENET_MEAN, _IMAGENET_DEVIATION = 114.0, 58.0


class Aln(nn.Module):
    def __init__(self, config: AlnConfig, *, pretrained: bool = False) -> None:
        super().__init__()
        if (name := config.backbone) in BACKBONES:
            self.backbone = BACKBONES[name](pretrained)
        else:
            self.backbone = timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=[-1])
        with torch.no_grad():
            self.width: int = self.backbone.eval()(torch.zeros(1, 3, config.crop_px, config.crop_px))[0].shape[1]
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.width, config.width))
        self.train()

    def pool(self, crops: Tensor) -> Tensor:
        """The pooled feature (n, `width`), which the heads read."""
        pixels = (crops.permute(0, 3, 1, 2).float() - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
        pooled: Tensor = self.backbone(pixels)[0].mean((2, 3))
        return pooled

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        """From uint8 RGB `crops` (n, side, side, 3) to logits (n, `config.width`), laid out as `config.columns`."""
        return (self.head(self.pool(crops)),)
