"""The CPU engine: a checkpoint's export, in ONNX Runtime."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, at import.

import onnxruntime

from dave_models.arrays import Floats, Pixels
from dave_models.engines.shapes import ByShape, Shapes

_FIXED_SESSIONS = 4
"""Enough for the levels of one camera's pyramid."""


class OnnxEngine:
    def __init__(self, export: bytes, *, threads: int) -> None:
        self._export, self._threads = export, threads
        self._session = self._open({})
        self._axes = {given.name: given.shape for given in self._session.get_inputs()}
        any_size = any(isinstance(axis, str) for axes in self._axes.values() for axis in axes[1:])
        self._fixed = ByShape(self._fix, limit=_FIXED_SESSIONS if any_size else 0)

    def _open(self, sizes: dict[str, int]) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        # Idle threads that spin would take the cores that other cameras need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        for name, size in sizes.items():
            options.add_free_dimension_override_by_name(name, size)
        return onnxruntime.InferenceSession(self._export, options, providers=["CPUExecutionProvider"])

    def _fix(self, shapes: Shapes) -> onnxruntime.InferenceSession:
        """It gives the same bits, having worked out once what follows from the sizes alone."""
        pairs = (pair for both in zip(self._axes.values(), shapes, strict=True) for pair in zip(*both, strict=True))
        return self._open({axis: size for axis, size in pairs if isinstance(axis, str)})

    def run(self, *inputs: Pixels) -> list[Floats]:
        session = self._fixed.get(tuple(each.shape for each in inputs)) or self._session
        return list(session.run(None, dict(zip(self._axes, inputs, strict=True))))
