"""From crops to probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from dave_models.aln.config import AlnConfig
from dave_models.arrays import Floats, Pixels
from dave_models.checkpoint import Checkpoint
from dave_models.engines.base import Device, Engine
from dave_models.engines.choice import open_engine
from dave_models.planes import shrink


class Classifier:
    def __init__(self, engine: Engine, config: AlnConfig, batch: int = 32) -> None:
        self._engine, self._batch = engine, batch
        self.config = config

    def score(self, crops: Sequence[Pixels]) -> Floats:
        """Probabilities for BGR crops of any size, (n, `config.width`), laid out as `config.columns`."""
        side, scores = self.config.crop_px, np.empty((len(crops), self.config.width), np.float32)
        for start in range(0, len(crops), self._batch):
            squares = np.stack([shrink(crop, side, side)[..., ::-1] for crop in crops[start : start + self._batch]])
            scores[start : start + self._batch] = self._engine.run(squares)[0]
        scores[:, 0] = expit(scores[:, 0])
        for columns in self.config.columns.values():
            scores[:, columns] = softmax(scores[:, columns], axis=1)
        return scores


def load_classifier(checkpoint: Checkpoint, *, device: Device, threads: int) -> Classifier:
    config = AlnConfig.model_validate_json(checkpoint.config_json)
    return Classifier(open_engine(checkpoint, device=device, threads=threads), config)
