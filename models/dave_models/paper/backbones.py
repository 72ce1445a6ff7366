"""The networks that the paper builds its ALN on. Like timm's, each gives a list whose last map is to be pooled."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn
from torchvision import models

from dave_models.paper.network import head, trunk

_KNOWLEDGE_WIDTH = 1024


class _Backbone(nn.Module):
    def __init__(self, *layers: nn.Module, gain: float = 1, offset: float = 0) -> None:
        super().__init__()
        self.layers, self._gain, self._offset = nn.Sequential(*layers), gain, offset

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return [self.layers(pixels * self._gain + self._offset)]


def _googlenet(pretrained: bool) -> nn.Module:
    """Up to inception5b. Its weights want pixels of -1..1, where the ALN gives them ImageNet's mean and deviation."""
    network = models.googlenet(weights="IMAGENET1K_V1" if pretrained else None, init_weights=False)
    layers = [layer for name, layer in network.named_children() if name.startswith(("conv", "maxpool", "inception"))]
    return _Backbone(*layers, gain=0.226 / 0.5, offset=(0.449 - 0.5) / 0.5)


def _alexnet(pretrained: bool, layers: int = 6) -> nn.Module:
    """With six `layers` of its classifier up to fc7, and with three up to fc6."""
    network = models.alexnet(weights="IMAGENET1K_V1" if pretrained else None)
    return _Backbone(network.features, nn.Flatten(), network.classifier[:layers], nn.Unflatten(1, (-1, 1, 1)))


def _fvpn(pretrained: bool) -> nn.Module:
    """Nobody has trained it on ImageNet."""
    return _Backbone(trunk(), head(_KNOWLEDGE_WIDTH), nn.ReLU())


BACKBONES: dict[str, Callable[[bool], nn.Module]] = {
    "googlenet": _googlenet,
    "alexnet": _alexnet,
    "alexnet-fc6": partial(_alexnet, layers=3),
    "fvpn": _fvpn,
}
