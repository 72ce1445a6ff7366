"""Training a detector on windows: the FVPN, or its teacher."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dave_models.checkpoint import Checkpoint
from dave_models.datasets.scenes import Scene
from dave_models.datasets.windows import WindowSampler
from dave_models.engines.torch import TorchEngine
from dave_models.errors import DaveError
from dave_models.evaluation.detection import average_precision
from dave_models.fvpn.cells import cell_centres
from dave_models.fvpn.config import FvpnConfig, Pyramid, config_of
from dave_models.fvpn.detector import Detector
from dave_models.fvpn.loss import fvpn_loss, imitation_loss, knowledge_loss
from dave_models.fvpn.network import Fvpn
from dave_models.networks import restore, save
from dave_models.training.loop import mixed_precision
from dave_models.training.muon import Muon
from dave_models.training.recipe import Material

_SIDES_PX = (256, 256, 352)
"""The larger windows keep the network from leaning on the padding at a window's border."""
_CALIBRATION_WINDOWS = 4, 12
"""So many groups of so many. int8's ranges are the means of the groups' extremes."""
_TUNING_RATE = 0.15
"""The share of the learning rate at which a trained network learns more without first losing what it knows."""
_IMITATION_WEIGHT, _KNOWLEDGE_WEIGHT = 0.7, 1.5


class WindowTask:
    """`batch` counts windows of the smallest size."""

    def __init__(
        self, network: nn.Module, pyramid: Pyramid, windows: WindowSampler, validation: list[Scene], batch: int
    ) -> None:
        self.network, self.pyramid = network, pyramid
        self._windows, self._validation, self._batch = windows, validation, batch

    def batch(self, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
        side_px = int(rng.choice(_SIDES_PX))
        count = max(1, round(self._batch * (_SIDES_PX[0] / side_px) ** 2))
        luma, chroma, truth, emptiness = self._windows.batch(rng, count, side_px)
        # Filled up to a power of two with regions to ignore outside the window, so that batches have few shapes.
        filler = np.tile(np.array([0, -99, -99, -99, -99, 0, 0], np.float32), (2 ** len(truth).bit_length(), 1))
        return luma, chroma, np.concatenate([truth, filler[len(truth) :]]), emptiness

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        with mixed_precision(batch[0].device):
            logits, boxes = self.network(*batch[:2])
        return self._against_labels(logits, boxes, batch)

    def _against_labels(self, logits: Tensor, boxes: Tensor, batch: list[Tensor]) -> dict[str, Tensor]:
        luma, _, truth, emptiness = batch
        centres = cell_centres(luma.shape[2], luma.shape[3], self.pyramid.heatmaps, luma.device)
        return fvpn_loss(logits, boxes, centres, truth, emptiness)

    def validate(self, network: nn.Module, device: str) -> dict[str, float]:
        if not self._validation:
            return {}
        detector = Detector(TorchEngine(network, device), self.pyramid)
        return dict(zip(("AP50", "AP70"), average_precision(detector, self._validation, (0.5, 0.7)), strict=True))


class FvpnTask(WindowTask):
    """`teacher` is a wider FVPN with the same heatmaps, whose answers and features are learnt too."""

    name, replayable = "fvpn", True
    network: Fvpn

    def __init__(
        self,
        network: Fvpn,
        config: FvpnConfig,
        windows: WindowSampler,
        validation: list[Scene],
        *,
        batch: int,
        teacher: Fvpn | None = None,
        rate: float = 1,
    ) -> None:
        super().__init__(network, config, windows, validation, batch)
        self.config, self._teacher, self._rate = config, teacher, rate

    def optimizers(self) -> list[torch.optim.Optimizer]:
        inner = {
            name: value
            for name, value in self.network.named_parameters()
            if value.ndim == 4 and not name.startswith(("luma", "chroma", "head"))
        }
        rest = [value for name, value in self.network.named_parameters() if name not in inner]
        return [
            Muon(inner.values(), lr=0.012 * self._rate, weight_decay=0.03),
            torch.optim.AdamW(rest, lr=3e-3 * self._rate, weight_decay=0.005, fused=True),
        ]

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        if not self._teacher:
            return super().losses(batch)
        teacher, device = self._teacher, batch[0].device
        if next(teacher.parameters()).device != device:
            teacher.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        with mixed_precision(device):
            with torch.no_grad():
                answers = teacher.read(knowledge := teacher.features(*batch[:2]))
            logits, boxes = self.network.read(features := self.network.features(*batch[:2]))
        return {
            **self._against_labels(logits, boxes, batch),
            "imitation": _IMITATION_WEIGHT * imitation_loss(logits, boxes, *answers),
            "knowledge": _KNOWLEDGE_WEIGHT * knowledge_loss(features, knowledge, answers[0]),
        }

    def save(self, network: nn.Module, folder: Path) -> None:
        rng, (groups, count) = np.random.default_rng(0), _CALIBRATION_WINDOWS
        save(network, self.config, folder, [self._windows.batch(rng, count, _SIDES_PX[0])[:2] for _ in range(groups)])


def fvpn_task(material: Material, start: Checkpoint | str, *, teacher: Checkpoint | None, batch: int) -> FvpnTask:
    """From a checkpoint, gently; or from scratch, given a preset's name or a config as JSON."""
    torch.manual_seed(0)
    if isinstance(start, Checkpoint):
        config, network, rate = FvpnConfig.model_validate_json(start.config_json), restore_fvpn(start), _TUNING_RATE
    else:
        config = config_of(start)
        network, rate = Fvpn(config), 1
    wider = restore_fvpn(teacher) if teacher else None
    if wider and len(wider.heads) != config.heatmaps:
        raise DaveError(f"the teacher has {len(wider.heads)} heatmaps, and the network to train {config.heatmaps}")
    training, validation = material.for_detector()
    return FvpnTask(network, config, WindowSampler(training, config), validation, batch=batch, teacher=wider, rate=rate)


def restore_fvpn(checkpoint: Checkpoint) -> Fvpn:
    network = restore(checkpoint)
    if not isinstance(network, Fvpn):
        raise DaveError(f"{checkpoint.path} is not an FVPN of the `fast` kind")
    return network
