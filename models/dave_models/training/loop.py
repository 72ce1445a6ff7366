"""The training loop. Every step's randomness follows from its number, so a resumed run equals an unbroken one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from dave_models.aln.config import AlnConfig
from dave_models.fvpn.config import FvpnConfig
from dave_models.networks import save

_WARM_UP_STEPS = 100
_COOLING_SHARE = 0.6
"""The rate is flat until this last share of the run, so a run can be lengthened by resuming it with more steps."""
_AVERAGE_EVERY, _AVERAGE_DECAY = 4, 0.99
_SAVE_EVERY = 250


class Task(Protocol):
    @property
    def config(self) -> FvpnConfig | AlnConfig: ...

    @property
    def network(self) -> nn.Module: ...

    def optimizers(self) -> list[torch.optim.Optimizer]: ...

    def losses(self, rng: np.random.Generator, device: str) -> dict[str, Tensor]:
        """The weighted terms of the loss on one fresh batch."""

    def validate(self, network: nn.Module, device: str) -> dict[str, float]: ...


@dataclass(frozen=True)
class Step:
    number: int
    losses: dict[str, float]
    validation: dict[str, float] | None


def train(task: Task, folder: Path, *, steps: int, validate_every: int, device: str, seed: int = 0) -> Iterator[Step]:
    """Train up to step `steps`, carrying on from the state in `folder` if there is one.

    Each validation writes the running average of the weights to `folder` as a checkpoint, and a line to the log.
    """
    folder.mkdir(parents=True, exist_ok=True)
    state_path = folder / f"{task.config.network}.state.pt"
    network = task.network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGE_DECAY), use_buffers=True)  # type: ignore[no-untyped-call]
    optimizers = task.optimizers()
    rates = [[group["lr"] for group in optimizer.param_groups] for optimizer in optimizers]
    parts, done = [network, average, *optimizers], 0
    if state_path.exists():
        done, states = torch.load(state_path, map_location=device)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    for step in range(done + 1, steps + 1):
        factor = min(1, step / _WARM_UP_STEPS, (steps + 1 - step) / (_COOLING_SHARE * steps))
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        losses = task.losses(rng, device)
        network.zero_grad()
        torch.autograd.backward(torch.stack(list(losses.values())).sum())
        nn.utils.clip_grad_norm_(network.parameters(), 10)
        for optimizer, full_rates in zip(optimizers, rates, strict=True):
            for group, rate in zip(optimizer.param_groups, full_rates, strict=True):
                group["lr"] = rate * factor
            optimizer.step()
        if step % _AVERAGE_EVERY == 0 or step == steps:
            average.update_parameters(network)

        report = {name: loss.item() for name, loss in losses.items()}
        validation = None
        if step % validate_every == 0 or step == steps:
            validation = task.validate(average.module, device)
            save(average.module, task.config, folder)
            with (folder / f"{task.config.network}.log.jsonl").open("a") as log:
                print(json.dumps({"step": step, "losses": report, "validation": validation}), file=log)
        if validation is not None or step % _SAVE_EVERY == 0:
            torch.save((step, [part.state_dict() for part in parts]), partial := state_path.with_suffix(".partial"))
            partial.replace(state_path)
        yield Step(step, report, validation)
