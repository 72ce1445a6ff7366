"""Training the FVPN on windows."""

import numpy as np
import torch
from torch import Tensor, nn

from dave_models.datasets.scenes import Scene
from dave_models.datasets.windows import WindowSampler
from dave_models.engines.torch import TorchEngine
from dave_models.evaluation.detection import average_precision
from dave_models.fvpn.config import STRIDE, FvpnConfig
from dave_models.fvpn.detector import Detector
from dave_models.fvpn.loss import fvpn_loss
from dave_models.fvpn.network import Fvpn, cell_centres
from dave_models.training.muon import Muon

_BATCHES = ((32, 128), (32, 128), (22, 152), (12, 208))
"""Windows and their sides. The larger ones keep the network from leaning on the padding at a window's border."""


class FvpnTask:
    def __init__(self, training: list[Scene], validation: list[Scene], config: FvpnConfig) -> None:
        torch.manual_seed(0)
        self.config, self.network = config, Fvpn(config)
        self._windows, self._validation = WindowSampler(training, config), validation

    def optimizers(self) -> list[torch.optim.Optimizer]:
        inner = {
            name: value
            for name, value in self.network.named_parameters()
            if value.ndim == 4 and not name.startswith(("luma", "chroma", "head"))
        }
        rest = [value for name, value in self.network.named_parameters() if name not in inner]
        return [Muon(inner.values(), lr=0.01, weight_decay=0.02), torch.optim.AdamW(rest, lr=3e-3, weight_decay=0.005)]

    def losses(self, rng: np.random.Generator, device: str) -> dict[str, Tensor]:
        count, side_px = _BATCHES[rng.integers(len(_BATCHES))]
        luma, chroma, truth = (torch.from_numpy(each).to(device) for each in self._windows.batch(rng, count, side_px))
        logits, boxes = self.network(luma, chroma)
        return fvpn_loss(logits, boxes, cell_centres(side_px // STRIDE, side_px // STRIDE, luma.device), truth)

    def validate(self, network: nn.Module, device: str) -> dict[str, float]:
        if not self._validation:
            return {}
        detector = Detector(TorchEngine(network, device), self.config)
        return dict(zip(("AP50", "AP70"), average_precision(detector, self._validation, (0.5, 0.7)), strict=True))
