"""The FVPN's layers. The same network runs over every level of the pyramid."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from dave_models.fvpn.cells import cell_head, read_cells
from dave_models.fvpn.config import FvpnConfig

GRAY, LUMA_STEP, CHROMA_STEP = 128, 64, 32
"""The stem reads pixels as steps from gray."""


def convolution(inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = convolution(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(features, self.branch(features))


def stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs, stride=2), *(_Residual(outputs) for _ in range(depth)))


class Fvpn(nn.Module):
    """Plain 3x3 convolutions, which use a CPU core far better than depthwise ones."""

    def __init__(self, config: FvpnConfig) -> None:
        super().__init__()
        stem, *widths = config.widths
        self.luma = nn.Conv2d(1, stem, 6, 4, 1, bias=False)
        self.chroma = nn.Conv2d(2, stem, 4, 2, 1, bias=False)
        self.stem = nn.Sequential(nn.BatchNorm2d(stem), nn.ReLU(True))
        self.stages = nn.ModuleList(map(stage, config.widths, widths, config.depths))
        self.narrow = nn.ModuleList(convolution(coarse, fine, kernel=1) for fine, coarse in pairwise(widths))
        self.merge = nn.ModuleList(convolution(width, width) for width in widths[:-1])
        self.heads = nn.ModuleList(map(cell_head, widths[: config.heatmaps]))

    def fold_stem(self) -> None:
        """Move the stem's normalisation into its two convolutions, which an exporter cannot do across their sum."""
        norm = self.stem[0]
        assert isinstance(norm, nn.BatchNorm2d)
        self.luma, self.chroma = (fuse_conv_bn_eval(each, norm) for each in (self.luma, self.chroma))
        self.chroma.bias, self.stem[0] = None, nn.Identity()

    def features(self, luma: Tensor, chroma: Tensor) -> list[Tensor]:
        """What each heatmap is read from, finest first. Every stage gets the context of the coarser ones."""
        stem = self.luma((luma.float() - GRAY) / LUMA_STEP) + self.chroma((chroma.float() - GRAY) / CHROMA_STEP)
        maps = [self.stem(stem.contiguous(memory_format=torch.channels_last) if self.training else stem)]
        for layers in self.stages:
            maps.append(layers(maps[-1]))
        del maps[0]
        for index in reversed(range(len(self.merge))):
            context = functional.interpolate(self.narrow[index](maps[index + 1]), size=maps[index].shape[2:])
            maps[index] = self.merge[index](maps[index] + context)
        return maps[: len(self.heads)]

    def read(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        return read_cells([head(each) for head, each in zip(self.heads, features, strict=True)])

    def forward(self, luma: Tensor, chroma: Tensor) -> tuple[Tensor, Tensor]:
        """From uint8 `luma` (n, 1, h, w) and `chroma` (n, 2, h/2, w/2), h and w multiples of `STRIDE`, to
        the heatmaps' logits (n, cells) and each cell's box (n, cells, 4) in pixels of the input."""
        return self.read(self.features(luma, chroma))
