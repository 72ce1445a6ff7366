"""The CUDA engine: the torch module itself, in half precision. It runs on the CPU too, for validation and tests."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from dave_models.arrays import Floats
from dave_models.engines.shapes import ByShape, Shapes

_GRAPHS = 32
_CAPTURING = threading.Lock()
"""Beginning a capture synchronises the device, which would spoil another thread's."""


class _Graph:
    """Python launches a small network's kernels slower than a GPU runs them, so they are recorded and replayed."""

    def __init__(self, forward: Callable[[Sequence[Tensor]], Sequence[Tensor]], shapes: Shapes) -> None:
        self._inputs = [torch.zeros(shape, dtype=torch.uint8, device="cuda") for shape in shapes]
        self._graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
        with _CAPTURING:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                forward(self._inputs)  # Libraries set themselves up on first use, which a recording does not allow.
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._outputs = forward(self._inputs)

    def replay(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        """The batch may be smaller than the recorded one."""
        for recorded, given in zip(self._inputs, inputs, strict=True):
            recorded[: len(given)].copy_(given)
        self._graph.replay()
        return [output[: len(inputs[0])] for output in self._outputs]


class TorchEngine:
    def __init__(self, network: torch.nn.Module, device: str, *, frozen: bool = False) -> None:
        """A `frozen` network is the engine's own, to lay out and record as it likes."""
        self._network, self._device, self._lock = network.to(device).eval(), device, threading.Lock()
        if replays := frozen and device == "cuda":
            self._network.to(memory_format=torch.channels_last)
        self._graphs = ByShape(lambda shapes: _Graph(self._forward, shapes), limit=_GRAPHS if replays else 0)

    def _forward(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        with torch.autocast("cuda", torch.float16, enabled=self._device == "cuda", cache_enabled=False):
            return [output.float() for output in self._network(*inputs)]

    @torch.inference_mode()
    def launch(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        """The outputs stay on the device, and last until the next call."""
        rows = 1 << (len(inputs[0]) - 1).bit_length()  # Few sizes of batch need few graphs.
        graph = self._graphs.get(tuple((rows, *each.shape[1:]) for each in inputs))
        return graph.replay(inputs) if graph else self._forward(inputs)

    def run(self, *inputs: Any) -> list[Floats]:
        """Inputs are arrays, or tensors that are on the device already."""
        tensors = [each if isinstance(each, Tensor) else torch.tensor(each, device=self._device) for each in inputs]
        with self._lock:
            outputs = self.launch(tensors)
            if self._device == "cuda":  # The copy below would spin on a core while it waited.
                (done := torch.cuda.Event(blocking=True)).record()  # type: ignore[no-untyped-call]
                done.synchronize()
            return [output.cpu().numpy() for output in outputs]
