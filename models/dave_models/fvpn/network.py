"""The FVPN's layers. The same network runs over every level of the pyramid."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dave_models.fvpn.config import STRIDE, FvpnConfig

_PRIOR_LOGIT = -4.0  # Nearly every cell is background; starting there keeps the first steps calm.
_PRIOR_SIZE_PX = 32


def _convolution(inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = _convolution(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(features, self.branch(features))


def _stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(_convolution(inputs, outputs, stride=2), *(_Residual(outputs) for _ in range(depth)))


class Fvpn(nn.Module):
    """Plain 3x3 convolutions, which use a CPU core far better than depthwise ones."""

    def __init__(self, config: FvpnConfig) -> None:
        super().__init__()
        stem, fine, coarse = config.widths
        self.luma = nn.Conv2d(1, stem, 6, 4, 1, bias=False)
        self.chroma = nn.Conv2d(2, stem, 4, 2, 1, bias=False)
        self.stem = nn.Sequential(nn.BatchNorm2d(stem), nn.ReLU(True))
        self.fine = _stage(stem, fine, config.depths[0])
        self.coarse = nn.Sequential(_stage(fine, coarse, config.depths[1]), _convolution(coarse, fine, kernel=1))
        self.merge = _convolution(fine, fine)
        self.head = nn.Conv2d(fine, 5, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias = nn.Parameter(torch.tensor([_PRIOR_LOGIT, 0, 0, 0, 0]))

    def forward(self, luma: Tensor, chroma: Tensor) -> tuple[Tensor, Tensor]:
        """From uint8 `luma` (n, 1, h, w) and `chroma` (n, 2, h/2, w/2), h and w multiples of `STRIDE`, to
        the heatmap's logits (n, cells) and each cell's box (n, cells, 4) in pixels of the input."""
        stem = self.luma((luma.float() - 128) / 64) + self.chroma((chroma.float() - 128) / 32)
        fine = self.fine(self.stem(stem.contiguous(memory_format=torch.channels_last) if self.training else stem))
        rows, columns = fine.shape[2:]
        context = functional.interpolate(self.coarse(fine), scale_factor=2.0)[:, :, :rows, :columns]
        cells = self.head(self.merge(fine + context)).flatten(2).transpose(1, 2)
        centres = cell_centres(rows, columns, luma.device) + cells[..., 1:3] * (2 * STRIDE)
        halves = cells[..., 3:].clamp(max=3).exp() * (_PRIOR_SIZE_PX / 2)
        return cells[..., 0], torch.cat([centres - halves, centres + halves], dim=2)


def cell_centres(rows: int, columns: int, device: torch.device) -> Tensor:
    """x and y in pixels of each heatmap cell, row by row, (cells, 2)."""
    y, x = torch.meshgrid(torch.arange(rows, device=device), torch.arange(columns, device=device), indexing="ij")
    return (torch.stack([x, y], dim=2).flatten(0, 1) + 0.5) * STRIDE
