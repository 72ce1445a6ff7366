"""Training the ALN's embedding on a frozen backbone, so that its other answers stay as they are."""

import copy
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from dave_models.aln.config import AlnConfig, EmbeddingConfig
from dave_models.aln.network import Aln
from dave_models.arrays import Floats, Pixels
from dave_models.checkpoint import Checkpoint
from dave_models.datasets.identities import Identity
from dave_models.errors import DaveError
from dave_models.networks import save
from dave_models.reid.embeddings import WIDTH, unit
from dave_models.training.bank import Bank, Progress, fill
from dave_models.training.pairs import Crowds, contrast, pairs_map

_BRANCH = "embedding."
_VEHICLES_IN_BATCH = 128
_TUNING_RATE, _DROPOUT = 5e-4, 0.1
_MOST_TAUGHT = 6000
"""The teacher takes ten times as long over a crop as the backbone."""


class EmbeddingTask:
    """`taught` holds a teacher's features of the first identities, which a linear layer learns to read from ours."""

    name = "embedding"
    rate = 6e-3

    def __init__(self, aln: Aln, config: AlnConfig, crowds: Crowds, bank: Bank, taught: Floats, *, batch: int) -> None:
        self._aln, self._config, self._crowds, self._bank, self._batch = aln, config, crowds, bank, batch
        self._taught = np.zeros((len(bank.starts), taught.shape[1]), np.float32)
        self._taught[: len(taught)] = unit(taught - taught.sum(0, dtype=np.float32) / max(len(taught), 1))
        reader = nn.Linear(WIDTH, taught.shape[1])
        self.network = nn.ModuleDict({"head": aln.get_submodule("embedding"), "reader": reader})

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.AdamW(self.network.parameters(), self.rate, weight_decay=0.1, fused=True)]

    def batch(self, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
        chosen, doubtful = self._crowds.draw(self._batch, rng)
        starts, counts = self._bank.starts[chosen], np.diff(self._bank.starts)[chosen]
        first = rng.integers(counts)
        rows = np.concatenate([starts + first, starts + (first + rng.integers(1, counts)) % counts])
        return *self._bank[rows], doubtful, np.tile(self._taught[chosen], (2, 1))

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        cells, pooled, doubtful, taught = batch
        embeddings = self.network["head"](cells.float(), functional.dropout(pooled.float(), _DROPOUT))
        agreement = (functional.normalize(self.network["reader"](embeddings)) * taught).sum(1)
        return {
            "contrast": contrast(embeddings, doubtful),
            "teacher": (taught.norm(dim=1) - agreement).mean(),
        }

    @torch.no_grad()
    def validate(self, network: nn.Module, device: str) -> dict[str, float]:
        """How well each held-out vehicle's first view finds its last, when either is seen as by another camera."""
        head, starts = network.get_submodule("head").eval(), self._bank.starts

        def embed(rows: NDArray[Any]) -> Floats:
            return np.asarray(head(*(torch.tensor(each, device=device).float() for each in self._bank[rows])).cpu())

        return {
            f"mAP of {kind}": pairs_map(embed(starts[numbers]), embed(starts[1:][numbers] - 1))
            for kind, numbers in self._crowds.validation.items()
        }

    def save(self, network: nn.Module, folder: Path) -> None:
        aln = copy.deepcopy(self._aln)
        aln.get_submodule("embedding").load_state_dict(network.get_submodule("head").state_dict())
        save(aln, self._config, folder)


@contextmanager
def embedding_task(
    aln: Checkpoint,
    start: Checkpoint | None,
    identities: Sequence[Identity],
    held_out: Sequence[str],
    folder: Path,
    *,
    teacher: bool,
    device: str,
    progress: Progress,
) -> Iterator[EmbeddingTask]:
    """For `aln`'s backbone, going on from `start`'s embedding if it has one.

    The features wait in `folder` for an interrupted run to be resumed, and go once it has ended.
    """
    crowds, describe = Crowds(identities, held_out), _teacher(device) if teacher else None
    known = start and AlnConfig.model_validate_json(start.config_json).embedding
    config = AlnConfig.model_validate_json(aln.config_json).model_copy(update={"embedding": known or EmbeddingConfig()})
    weights = {name: array for name, array in sorted(aln.weights().items()) if not name.startswith(_BRANCH)}
    # A run's files serve only the same backbone and the same pictures.
    name = f"embedding-{_checksum([*weights.values(), *(view for each in identities for view in each.views)]):08x}"
    if start:
        weights |= {name: array for name, array in start.weights().items() if name.startswith(_BRANCH)}
    torch.manual_seed(0)
    network = Aln(config)
    network.load_state_dict(network.state_dict() | {name: torch.from_numpy(array) for name, array in weights.items()})

    folder.mkdir(parents=True, exist_ok=True)
    features, teachings = folder / f"{name}.features", folder / f"{name}.teacher"
    bank, taught = (
        Bank(identities, network, config.crop_px, features, device=device, progress=progress),
        np.zeros((0, 1)),
    )
    if describe:
        best = [max(each.views, key=np.size) for each in identities[:_MOST_TAUGHT]]
        shape = len(best), describe(best[:1]).shape[1]
        taught = fill(teachings, shape, lambda rows: describe([best[row] for row in rows]), progress)
    task = EmbeddingTask(network, config, crowds, bank, taught, batch=_VEHICLES_IN_BATCH)
    task.name, task.rate = name, _TUNING_RATE if known else task.rate
    yield task
    features.unlink()
    teachings.unlink(missing_ok=True)


def _checksum(arrays: Iterable[NDArray[Any]]) -> int:
    return reduce(lambda checksum, array: zlib.crc32(array.tobytes(), checksum), arrays, 0)


def _teacher(device: str) -> Callable[[Sequence[Pixels]], Floats]:
    try:
        from dave_models.teachers.looks import load_teacher
    except ImportError:
        raise DaveError("the teacher needs an extra: pip install '.[teachers]'") from None
    return load_teacher(device)
