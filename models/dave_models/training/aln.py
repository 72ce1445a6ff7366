"""Training the ALN on crops."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dave_models.aln.classifier import Classifier
from dave_models.aln.config import AlnConfig
from dave_models.aln.loss import aln_loss
from dave_models.aln.network import Aln
from dave_models.datasets.crops import Crop
from dave_models.datasets.mixture import CropSampler, truth_rows
from dave_models.engines.torch import TorchEngine

_BATCH = 48


class AlnTask:
    def __init__(self, training: list[Crop], validation: list[Crop], config: AlnConfig, *, pretrained: bool) -> None:
        torch.manual_seed(0)
        self.config, self.network = config, Aln(config, pretrained=pretrained)
        self._crops, self._validation = CropSampler(training, config), validation

    def optimizers(self) -> list[torch.optim.Optimizer]:
        groups: list[dict[str, Any]] = [
            {"params": self.network.backbone.parameters()},
            {"params": self.network.head.parameters(), "lr": 2e-3},
        ]
        return [torch.optim.AdamW(groups, lr=7e-4, weight_decay=0.05, fused=True)]

    def losses(self, rng: np.random.Generator, device: str) -> dict[str, Tensor]:
        crops, truth = (torch.from_numpy(each).to(device) for each in self._crops.batch(rng, _BATCH))
        return aln_loss(self.network(crops)[0], truth, self.config)

    def validate(self, network: nn.Module, device: str) -> dict[str, float]:
        """The share of vehicles kept, of other things refused, and of each attribute's labels matched."""
        classifier = Classifier(TorchEngine(network, device), self.config)
        scores = classifier.score([crop.cut() for crop in self._validation])
        truth = truth_rows(self._validation, self.config)
        outcomes = {"kept": scores[truth[:, 0], 0] >= 0.5, "refused": scores[~truth[:, 0], 0] < 0.5}
        for attribute, columns in self.config.columns.items():
            right = truth[:, columns][np.arange(len(truth)), scores[:, columns].argmax(1)]
            outcomes[attribute] = right[truth[:, columns].any(1)]
        return {name: float(outcome.mean()) for name, outcome in outcomes.items() if len(outcome)}
