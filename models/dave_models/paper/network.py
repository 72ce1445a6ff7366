"""The published FVPN: three convolutions, then heads that each see a whole window."""

import torch
from torch import Tensor, nn

from dave_models.paper.config import BLANK

_TYPICAL_BOX = (1 / 6, 1 / 4, 2 / 3, 1 / 2)


def trunk() -> nn.Sequential:
    """conv_1 to conv_3, which leave 64 maps of 10 by 10 from a window."""
    layers = nn.Sequential(
        *(nn.Conv2d(3, 32, 5), nn.MaxPool2d(2), nn.ReLU(True)),
        *(nn.Conv2d(32, 64, 5), nn.MaxPool2d(2), nn.ReLU(True)),
        *(nn.Conv2d(64, 64, 3), nn.ReLU(True)),
    )
    for kernel in (value for value in layers.parameters() if value.ndim > 1):
        nn.init.kaiming_normal_(kernel)
    return layers


def head(outputs: int) -> nn.Conv2d:
    """A fully connected layer, written as a convolution so that it slides over larger pictures."""
    return nn.Conv2d(64, outputs, 10)


class PaperFvpn(nn.Module):
    """The third head, for knowledge, serves only in training, and belongs to `Pair`."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.classes, self.boxes = trunk(), head(2), head(4)
        nn.init.zeros_(self.boxes.weight)
        self.boxes.bias = nn.Parameter(torch.tensor(_TYPICAL_BOX))

    def features(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.trunk((pictures.permute(0, 3, 1, 2).float() - BLANK) / BLANK)
        return features

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """From RGB `pictures` (n, h, w, 3) of 0..255 to each window's chance of a vehicle (n, rows, columns),
        and that vehicle's left, top, width and height in 0..1 of the window (n, 4, rows, columns)."""
        features = self.features(pictures)
        return self.classes(features).float().softmax(1)[:, 1], self.boxes(features)
