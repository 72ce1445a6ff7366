"""Joint training: the ALN learns from tight crops, and the FVPN from windows around them and from the ALN."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dave_models.aln.config import AlnConfig
from dave_models.aln.network import Aln
from dave_models.networks import save
from dave_models.paper.augmentation import augment, frame, mirror
from dave_models.paper.config import WINDOW_PX, PaperFvpnConfig
from dave_models.paper.corpus import Corpus
from dave_models.paper.equations import BETA, MISSING, aln_loss, fvpn_loss
from dave_models.paper.network import PaperFvpn, head
from dave_models.paper.scoring import accuracies, predict
from dave_models.training.loop import mixed_precision

BATCH = 64
_RATES, _MOMENTUM, _WEIGHT_DECAY = (1e-3, 5e-4), 0.9, 5e-4
_CANDIDATES = 4
"""Of this many background windows, the one that the FVPN now likes best is learnt."""


class Pair(nn.Module):
    """Both networks, and the FVPN's third head, which learns the ALN's pooled feature."""

    def __init__(self, config: AlnConfig, *, pretrained: bool) -> None:
        super().__init__()
        self.config, self.fvpn, self.aln = config, PaperFvpn(), Aln(config, pretrained=pretrained)
        self.knowledge = head(self.aln.width)


class Samples(NamedTuple):
    windows: Tensor
    targets: Tensor
    """Each vehicle's left, top, width and height in 0..1 of its window."""
    crops: Tensor


@dataclass
class JointTask:
    """The first of the paper's two phases, in which colour is not learnt. Half of each batch is background."""

    network: Pair
    corpus: Corpus
    validation: Corpus | None = None
    batch_size: int = BATCH
    beta: float = BETA
    phase: int = 1

    def __post_init__(self) -> None:
        colors = self.corpus.labels[:, list(self.network.config.labels).index("color")].cpu().numpy()
        self._colored = np.flatnonzero(colors != MISSING)

    @property
    def name(self) -> str:
        return f"paper-{self.phase}"

    def phases(self) -> list["JointTask"]:
        return [replace(self, phase=phase) for phase in (1, 2)]

    def optimizers(self) -> list[torch.optim.Optimizer]:
        rate = _RATES[self.phase - 1]
        return [torch.optim.SGD(self.network.parameters(), rate, _MOMENTUM, weight_decay=_WEIGHT_DECAY)]

    def batch(self, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
        """Rows of the corpus: vehicles, and candidates for background."""
        count = self.batch_size // 2
        vehicles = rng.integers(self.corpus.vehicles, size=count)
        if self.phase == 2 and len(self._colored):  # Not all of them, as crops with a colour seldom have other labels.
            vehicles[::2] = rng.choice(self._colored, len(vehicles[::2]))
        return vehicles, rng.integers(self.corpus.vehicles, len(self.corpus), _CANDIDATES * count)

    @torch.no_grad()
    def hardest(self, rows: Tensor, count: int) -> Tensor:
        windows = frame(self.corpus.boxes[rows], torch.zeros_like(rows))[0]
        with mixed_precision(rows.device):
            chances = self.network.fvpn(self.corpus.atlas.cut(self.corpus.pictures[rows], windows, WINDOW_PX))[0]
        return rows[chances.flatten().topk(count).indices]

    def samples(self, rows: Tensor) -> Samples:
        corpus = self.corpus
        places, targets = frame(corpus.boxes[rows], rows < corpus.vehicles)
        draws, mirrored = torch.rand(len(rows), device=rows.device), torch.rand(len(rows), device=rows.device) < 0.5
        targets[:, 0] = torch.where(mirrored, 1 - targets[:, 0] - targets[:, 2], targets[:, 0])
        windows = mirror(corpus.atlas.cut(corpus.pictures[rows], places, WINDOW_PX), mirrored)
        crops = mirror(corpus.cut(rows, self.network.config.crop_px), mirrored)
        # A fifth of a crop still has more pixels than the vehicle in a window.
        return Samples(augment(windows, draws, downsample=False), targets, augment(crops, draws, downsample=True))

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        (vehicles, candidates), corpus, pair = batch, self.corpus, self.network
        corpus.move_to(vehicles.device.type)
        rows = torch.cat([vehicles, self.hardest(candidates, len(vehicles))])
        (windows, targets, crops), vehicle = self.samples(rows), rows < corpus.vehicles
        with mixed_precision(rows.device):
            pooled, features = pair.aln.pool(crops), pair.fvpn.features(windows)
            logits = pair.aln.head(pooled)
            heads = pair.fvpn.classes, pair.fvpn.boxes, pair.knowledge
            classes, boxes, knowledge = (each(features).flatten(1) for each in heads)
        shallow = fvpn_loss(classes, boxes, knowledge, vehicle, targets, pooled, self.beta)
        deep = aln_loss(logits, vehicle, corpus.labels[rows], pair.config)
        if self.phase == 1:
            del deep["color"]
        shallow = {name: each * corpus.framed[rows] for name, each in shallow.items()}
        return {name: each.mean() for name, each in (shallow | deep).items()}

    def validate(self, network: nn.Module, device: str) -> dict[str, float]:
        assert isinstance(network, Pair)
        if not self.validation:
            return {}
        rows = self.validation.balanced_rows()
        logits, _ = predict(network.aln, network.config, self.validation, rows, device)
        found = accuracies(logits, self.validation.truth(rows), network.config)
        return {f"{name} accuracy": share for name, share in found.items()}

    def save(self, network: nn.Module, folder: Path) -> None:
        assert isinstance(network, Pair)
        save(network.fvpn, PaperFvpnConfig(), folder)
        save(network.aln, network.config, folder)
