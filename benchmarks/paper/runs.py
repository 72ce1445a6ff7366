"""Training runs side by side, each in a process of its own."""

import json
import logging
import multiprocessing
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import BrokenBarrierError
from typing import Any

import torch

from dave_models.training.loop import Budget, Task, train, use_cores

READERS = 8
"""Threads that decode pictures."""
_FORK = multiprocessing.get_context("fork")
_CURVE_POINTS = 60
_PATIENCE_SECONDS = 60
logging.getLogger("timm").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Bench:
    data: Path
    output: Path
    device: str
    started: float
    seconds: float
    smoke: bool

    def at(self, share: float) -> float:
        """The moment when this share of the time is used."""
        return self.started + share * self.seconds

    def thin(self, items: list[Any], count: int) -> list[Any]:
        """All of them, or about `count` in a smoke test."""
        return items[:: max(1, len(items) // count)] if self.smoke else items

    def record(self, name: str, **results: object) -> None:
        line = json.dumps({"name": name, "second": round(time.monotonic() - self.started, 1), **results})
        with (self.output / "results.jsonl").open("ab", buffering=0) as file:
            file.write(f"{line}\n".encode())
        print(f"{line[:160]}\n", end="", flush=True)

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """A failure is recorded, and loses only this part."""
        try:
            yield
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            self.record(name, error=traceback.format_exc(-3))


class Lockstep:
    """A clock that waits for all the runs of a comparison and tells each the same time, so that they take the same
    steps at the same rates, however fast each is. If one fails, the others go on by the real clock."""

    def __init__(self, runs: int) -> None:
        self._now = _FORK.RawValue("d")
        self.barrier = _FORK.Barrier(runs, action=self._tick, timeout=_PATIENCE_SECONDS)

    def _tick(self) -> None:
        self._now.value = time.monotonic()

    def __call__(self) -> float:
        try:
            self.barrier.wait()
        except BrokenBarrierError:
            return time.monotonic()
        return float(self._now.value)


def fork(bench: Bench, name: str, work: Callable[..., None], *arguments: object, clock: Lockstep | None = None) -> Any:
    def guarded() -> None:
        use_cores(1)
        with bench.part(name):
            work(*arguments)
            return
        if clock:
            clock.barrier.abort()
        raise SystemExit(1)

    process = _FORK.Process(target=guarded, name=name)
    process.start()
    return process


def wait_for(processes: Sequence[Any]) -> None:
    for process in processes:
        process.join()
    if failed := [process.name for process in processes if process.exitcode]:
        raise RuntimeError(f"failed: {', '.join(failed)}")


def learn(bench: Bench, name: str, task: Task, clock: Lockstep, *, steps: int, until: float, **options: Any) -> None:
    """Train for `steps`, or `until` that share of the time, and record the losses."""
    task.network.to(bench.device)
    seed, began, history = options.pop("seed", 0), clock(), []
    budget = Budget(2 if bench.smoke else steps, max(1, bench.at(until) - began), clock, **options)
    with tempfile.TemporaryDirectory() as folder:
        for step in train(task, Path(folder), budget, validate_every=steps, device=bench.device, seed=seed):
            history.append(torch.stack(list(step.losses.values())))
    stretches = torch.stack(history).cpu().tensor_split(min(_CURVE_POINTS, len(history)))
    curves = torch.stack([each.mean(0) for each in stretches]).T.tolist()
    losses = {term: [float(f"{x:.4g}") for x in curve] for term, curve in zip(step.losses, curves, strict=True)}
    device = torch.cuda.get_device_name() if bench.device == "cuda" else "CPU"
    bench.record(name, steps=step.number, training_seconds=round(time.monotonic() - began, 1), on=device, losses=losses)
