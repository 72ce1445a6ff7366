"""A torch module as ONNX, for the CPU engine."""

import logging
import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, at import.

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_static
from torch import nn

from dave_models.aln.config import AlnConfig
from dave_models.arrays import Pixels
from dave_models.fvpn.config import FvpnConfig
from dave_models.paper.config import PaperFvpnConfig


def export(network: nn.Module, config: FvpnConfig | PaperFvpnConfig | AlnConfig) -> onnx.ModelProto:
    free = torch.export.Dim.DYNAMIC
    if isinstance(config, FvpnConfig):
        shapes, axes = [(2, 1, 120, 216), (2, 2, 60, 108)], {0: free, 2: free, 3: free}
    elif isinstance(config, PaperFvpnConfig):
        shapes, axes = [(1, 120, 216, 3)], {1: free, 2: free}
    else:
        shapes, axes = [(2, config.crop_px, config.crop_px, 3)], {0: free}
    examples = tuple(torch.zeros(shape, dtype=torch.uint8) for shape in shapes)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(network, examples, dynamic_shapes=[axes] * len(shapes), verbose=False)
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter's notes hold stack traces, and with them the paths of the machine that trained.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]
    return model


def with_half_kernels(model: onnx.ModelProto) -> onnx.ModelProto:
    """Half the size. ONNX Runtime widens the kernels again as it loads them."""
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and len(tensor.dims) > 1:
            name, narrow = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(narrow, f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    return model


def _centre_in_one_step(model: onnx.ModelProto) -> None:
    """Each input's cast, subtraction and division as one DequantizeLinear, which takes a fifth of their time."""
    graph = model.graph
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    reader = {node.input[0]: node for node in graph.node if node.op_type in ("Cast", "Sub", "Div")}
    for name in (each.name for each in graph.input):
        divide = reader[(subtract := reader[(cast := reader[name]).output[0]]).output[0]]
        step, zero = np.array(1 / values[divide.input[1]], np.float32), values[subtract.input[1]].astype(np.uint8)
        graph.initializer.extend(
            [numpy_helper.from_array(step, f"{name}.step"), numpy_helper.from_array(zero, f"{name}.zero")]
        )
        cast.CopyFrom(helper.make_node("DequantizeLinear", [name, f"{name}.step", f"{name}.zero"], divide.output))
        graph.node.remove(subtract)
        graph.node.remove(divide)
    used = {name for node in graph.node for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in used]:
        graph.initializer.remove(tensor)


def quantise(model: onnx.ModelProto, samples: Sequence[Sequence[Pixels]]) -> onnx.ModelProto:
    """Everything between the first rectifier and the heads in int8, with ranges from `samples` of the inputs."""
    nodes, names = list(model.graph.node), [each.name for each in model.graph.input]
    rectifiers = [index for index, node in enumerate(nodes) if node.op_type == "Relu"]
    body = [node.name for node in nodes[rectifiers[0] + 1 : rectifiers[-1] + 1]]
    feeds = (dict(zip(names, sample, strict=True)) for sample in samples)
    logging.disable(logging.WARNING)  # It advises, through the root logger, a step that the exporter has taken.
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantize_static(
                model,
                output := Path(folder) / "int8.onnx",
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                nodes_to_quantize=body,
                op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
                activation_type=QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # Without VNNI, products of full 8-bit weights overflow their 16 bits.
                extra_options={"CalibMovingAverage": True},
            )
            _centre_in_one_step(model := onnx.load(output))
            return model
    finally:
        logging.disable(logging.NOTSET)
