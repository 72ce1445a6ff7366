"""The four equations of the paper, which are its losses."""

import torch
from torch import Tensor
from torch.nn import functional

from dave_models.aln.config import AlnConfig

ALPHA = BETA = 0.5
MISSING = -1
"""In place of a label that a crop does not have."""


def box_loss(boxes: Tensor, targets: Tensor) -> Tensor:
    """Equation 2 for each sample: smooth L1, summed over the four numbers."""
    return functional.smooth_l1_loss(boxes.float(), targets, reduction="none").sum(1)


def knowledge_loss(logits: Tensor, pooled: Tensor) -> Tensor:
    """Equation 3 for each sample. The ALN's `pooled` features are from 0 up, and tanh squashes them into 0..1."""
    targets = pooled.detach().float().clamp(min=0).tanh()
    return functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none").mean(1)


def fvpn_loss(
    classes: Tensor, boxes: Tensor, knowledge: Tensor, vehicle: Tensor, targets: Tensor, pooled: Tensor, beta: float
) -> dict[str, Tensor]:
    """The weighted terms of equation 1 for each sample. Background has no box."""
    return {
        "class": functional.cross_entropy(classes.float(), vehicle.long(), reduction="none"),
        "box": ALPHA * box_loss(boxes, targets) * vehicle,
        "knowledge": beta * knowledge_loss(knowledge, pooled),
    }


def aln_loss(logits: Tensor, vehicle: Tensor, labels: Tensor, config: AlnConfig) -> dict[str, Tensor]:
    """The terms of equation 4 for each sample. `labels` (n, attributes) are indices into `config.labels`.

    Verification has one logit, the difference of the paper's two: its sigmoid is their softmax.
    """
    logits, labels = logits.float(), torch.where(vehicle[:, None], labels, MISSING)
    losses = {"verify": functional.binary_cross_entropy_with_logits(logits[:, 0], vehicle.float(), reduction="none")}
    for (attribute, columns), each in zip(config.columns.items(), labels.T, strict=True):
        losses[attribute] = functional.cross_entropy(logits[:, columns], each, ignore_index=MISSING, reduction="none")
    return losses
