"""The teacher of boxes: DINOv2 over an enlarged picture, so that each of its patches is one cell of the heatmap."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from dave_models.fvpn.cells import cell_head, read_cells
from dave_models.fvpn.config import STRIDE, Pyramid
from dave_models.fvpn.network import convolution, stage
from dave_models.planes import yuv_to_bgr
from dave_models.training.fvpn import WindowTask

BACKBONE = "facebook/dinov2-small"
PYRAMID = Pyramid(heatmaps=1)
_TAPS = (3, 6, 9, 12)
_WIDTH, _DETAIL_WIDTH = 192, 64
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (123.7, 116.3, 103.5), 58.0


class BoxTeacher(nn.Module):
    """Takes and gives what `Fvpn` does. A few convolutions of its own see the edges that patches blur."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = AutoModel.from_pretrained(BACKBONE, dtype=torch.float32)
        self.to_rgb = nn.Conv2d(3, 3, 1).requires_grad_(False)
        matrix = torch.tensor(yuv_to_bgr(full_range=False, bt709=False)).flip(0)
        self.to_rgb.weight.copy_(matrix[:, :3, None, None] / _IMAGENET_DEVIATION)
        assert self.to_rgb.bias is not None
        self.to_rgb.bias.copy_((matrix[:, 3] - torch.tensor(_IMAGENET_MEAN)) / _IMAGENET_DEVIATION)
        self.detail = nn.Sequential(nn.Conv2d(3, 32, 6, 4, 1), nn.ReLU(), stage(32, _DETAIL_WIDTH, 1))
        features = len(_TAPS) * self.backbone.config.hidden_size + _DETAIL_WIDTH
        self.neck = nn.Sequential(
            convolution(features, _WIDTH, kernel=1), convolution(_WIDTH, _WIDTH), convolution(_WIDTH, _WIDTH)
        )
        self.head = cell_head(_WIDTH)

    def forward(self, luma: Tensor, chroma: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(luma.device.type, enabled=False):
            colors = functional.interpolate(chroma.float(), scale_factor=2.0, mode="bilinear")
            rgb = self.to_rgb(torch.cat([luma.float(), colors], dim=1))
        rows, columns = (side // STRIDE for side in luma.shape[2:])
        patch = self.backbone.config.patch_size
        enlarged = functional.interpolate(rgb, (rows * patch, columns * patch), mode="bilinear")
        layers = self.backbone(enlarged, output_hidden_states=True).hidden_states
        taps = [functional.layer_norm(layers[tap][:, 1:], layers[tap].shape[2:]) for tap in _TAPS]
        patches = torch.cat(taps, dim=2).view(len(luma), rows, columns, -1).permute(0, 3, 1, 2)
        features = self.neck(torch.cat([patches, self.detail(rgb)], dim=1))
        with torch.autocast(luma.device.type, enabled=False):
            return read_cells([self.head(features.float())])


class BoxTeacherTask(WindowTask):
    name = "box-teacher"

    def optimizers(self) -> list[torch.optim.Optimizer]:
        named = [(name, value) for name, value in self.network.named_parameters() if value.requires_grad]
        groups = [
            {"params": [value for name, value in named if name.startswith("backbone")], "lr": 4e-5},
            {"params": [value for name, value in named if not name.startswith("backbone")], "lr": 1.5e-3},
        ]
        return [torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.03, fused=True)]

    def save(self, network: nn.Module, folder: Path) -> None:
        """Only its labels are kept."""
