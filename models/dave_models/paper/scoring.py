"""An ALN's answers on a corpus."""

import numpy as np
import torch
from numpy.typing import NDArray

from dave_models.aln.config import AlnConfig
from dave_models.aln.network import Aln
from dave_models.arrays import Floats
from dave_models.paper.augmentation import resample, resampling
from dave_models.paper.corpus import Corpus, Rows
from dave_models.paper.equations import MISSING
from dave_models.training.loop import mixed_precision

_BATCH = 64


@torch.no_grad()
def predict(
    aln: Aln, config: AlnConfig, corpus: Corpus, rows: Rows, device: str, *, detail: float = 1
) -> tuple[Floats, Floats]:
    """Logits and pooled features, of crops that were first shrunk to `detail` of the ALN's size."""
    corpus.move_to(device)
    aln.eval()
    matrix, logits, features = resampling(config.crop_px, detail)[None].to(device), [], []
    for batch in torch.split(torch.from_numpy(rows).to(device), _BATCH):
        crops = resample(corpus.cut(batch, config.crop_px), matrix)
        with mixed_precision(batch.device):
            features.append(aln.pool(crops))
            logits.append(aln.head(features[-1]))
    return torch.cat(logits).float().cpu().numpy(), torch.cat(features).float().cpu().numpy()


def guesses(logits: Floats, config: AlnConfig) -> NDArray[np.int64]:
    """Laid out as `Corpus.truth`."""
    return np.column_stack([logits[:, 0] > 0, *(logits[:, columns].argmax(1) for columns in config.columns.values())])


def accuracies(logits: Floats, truth: NDArray[np.int64], config: AlnConfig) -> dict[str, float]:
    """Of verification and of each attribute, among the crops that have its label."""
    columns = zip(("verify", *config.labels), guesses(logits, config).T, truth.T, strict=True)
    return {name: float((a == b)[b != MISSING].mean()) for name, a, b in columns if (b != MISSING).any()}
