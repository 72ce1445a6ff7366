"""A torch module as ONNX, for the CPU engine."""

import logging
import warnings

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from dave_models.aln.config import AlnConfig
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
