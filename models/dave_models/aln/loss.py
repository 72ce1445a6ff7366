"""The ALN's loss. Each attribute's term covers only the crops that have that label."""

import torch
from torch import Tensor
from torch.nn import functional

from dave_models.aln.config import AlnConfig

_SMOOTHING = 0.05


def aln_loss(logits: Tensor, truth: Tensor, config: AlnConfig) -> dict[str, Tensor]:
    """`truth` is boolean and laid out as `logits`. Where it allows several values, their summed probability counts."""
    losses = {"verify": 1.5 * functional.binary_cross_entropy_with_logits(logits[:, 0], truth[:, 0].float())}
    for attribute, columns in config.columns.items():
        labelled = truth[:, columns].any(1)
        chances = logits[labelled, columns].log_softmax(1)
        right = chances.masked_fill(~truth[labelled, columns], -torch.inf).logsumexp(1)
        # Over the whole batch and not the labelled rows, so that a lone label does not weigh as much as many.
        losses[attribute] = -2 * torch.lerp(right, chances.mean(1), _SMOOTHING).sum() / len(logits)
    return losses
