"""The CPU engine: a checkpoint's export, in ONNX Runtime."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, at import.

import onnxruntime

from dave_models.arrays import Floats, Pixels


class OnnxEngine:
    def __init__(self, export: bytes, *, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Idle threads that spin would take the cores that other cameras need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(export, options, providers=["CPUExecutionProvider"])
        self._names = [given.name for given in self._session.get_inputs()]

    def run(self, *inputs: Pixels) -> list[Floats]:
        return list(self._session.run(None, dict(zip(self._names, inputs, strict=True))))
