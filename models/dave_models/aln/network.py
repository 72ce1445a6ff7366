"""The ALN's layers: one backbone, and a linear head for verification and for each attribute."""

import timm
import torch
from torch import Tensor, nn

from dave_models.aln.config import AlnConfig

_IMAGENET_MEAN, _IMAGENET_DEVIATION = 114.0, 58.0


class Aln(nn.Module):
    def __init__(self, config: AlnConfig, *, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = timm.create_model(config.backbone, pretrained=pretrained, features_only=True, out_indices=[-1])
        with torch.no_grad():
            features = self.backbone.eval()(torch.zeros(1, 3, config.crop_px, config.crop_px))[0].shape[1]
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(features, config.width))
        self.train()

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        """From uint8 RGB `crops` (n, side, side, 3) to logits (n, `config.width`), laid out as `config.columns`."""
        pixels = (crops.permute(0, 3, 1, 2).float() - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
        return (self.head(self.backbone(pixels)[0].mean((2, 3))),)
