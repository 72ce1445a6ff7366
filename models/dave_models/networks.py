"""Torch modules to checkpoints and back."""

import copy
import logging
import warnings
from pathlib import Path

import torch
from torch import nn

from dave_models.aln.config import AlnConfig
from dave_models.aln.network import Aln
from dave_models.checkpoint import Checkpoint, checkpoint_path, write_checkpoint
from dave_models.fvpn.config import FvpnConfig
from dave_models.fvpn.network import Fvpn


def restore(checkpoint: Checkpoint) -> nn.Module:
    network: nn.Module
    if checkpoint.network == "fvpn":
        network = Fvpn(FvpnConfig.model_validate_json(checkpoint.config_json))
    else:
        network = Aln(AlnConfig.model_validate_json(checkpoint.config_json))
    network.load_state_dict({name: torch.from_numpy(array) for name, array in checkpoint.weights().items()})
    return network.eval()


def save(network: nn.Module, config: FvpnConfig | AlnConfig, folder: Path) -> None:
    """Kernels are stored in half precision, and rounded before the export so that both engines hold the same."""
    network = copy.deepcopy(network).cpu().eval()
    weights = {name: value.half() if value.ndim > 1 else value for name, value in network.state_dict().items()}
    network.load_state_dict(weights)
    arrays = {name: value.contiguous().numpy() for name, value in weights.items()}
    path = checkpoint_path(folder, config.network)
    write_checkpoint(path, config.model_dump_json(), arrays, _export(network, config))


def _export(network: nn.Module, config: FvpnConfig | AlnConfig) -> bytes:
    free = torch.export.Dim.DYNAMIC
    if isinstance(config, FvpnConfig):
        shapes, axes = [(1, 1, 120, 216), (1, 2, 60, 108)], {2: free, 3: free}
    else:
        shapes, axes = [(2, config.crop_px, config.crop_px, 3)], {0: free}
    examples = tuple(torch.zeros(shape, dtype=torch.uint8) for shape in shapes)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(network, examples, dynamic_shapes=[axes] * len(shapes), verbose=False)
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, and with them the paths of the machine that trained.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]
    return bytes(model.SerializeToString())
