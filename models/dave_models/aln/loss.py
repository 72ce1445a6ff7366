"""The ALN's loss. Each attribute's term covers only the crops that have that label."""

from torch import Tensor
from torch.nn import functional

from dave_models.aln.config import AlnConfig

_SMOOTHING = 0.03
_IMPOSSIBLE = -1e4


def aln_loss(logits: Tensor, truth: Tensor, teacher: Tensor, config: AlnConfig) -> dict[str, Tensor]:
    """`truth` is boolean and laid out as `logits`. Where it allows several values, their summed probability counts.

    `teacher` holds a teacher's probabilities, or zeros.
    """
    losses = {"verify": 1.5 * functional.binary_cross_entropy_with_logits(logits[:, 0], truth[:, 0].float())}
    for attribute, columns in config.columns.items():
        chances, allowed = logits[:, columns].log_softmax(1), truth[:, columns]
        right = chances.masked_fill(~allowed, _IMPOSSIBLE).logsumexp(1).lerp(chances.mean(1), _SMOOTHING)
        # Over the whole batch and not the labelled rows, so that a lone label does not weigh as much as many.
        losses[attribute] = -(right * allowed.any(1) + 1.5 * (teacher[:, columns] * chances).sum(1)).mean()
    return losses
