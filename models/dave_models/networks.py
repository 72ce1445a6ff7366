"""Torch modules to checkpoints and back."""

import copy
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from dave_models.aln.config import AlnConfig
from dave_models.aln.network import Aln
from dave_models.arrays import Pixels
from dave_models.checkpoint import Checkpoint, checkpoint_path, write_checkpoint
from dave_models.export import export, with_half_kernels
from dave_models.fvpn.config import FvpnConfig
from dave_models.fvpn.int8 import quantise
from dave_models.fvpn.network import Fvpn
from dave_models.paper.config import PaperFvpnConfig
from dave_models.paper.network import PaperFvpn


def restore(checkpoint: Checkpoint) -> nn.Module:
    network: nn.Module
    if checkpoint.is_paper_fvpn:
        network = PaperFvpn()
    elif checkpoint.network == "fvpn":
        network = Fvpn(FvpnConfig.model_validate_json(checkpoint.config_json))
    else:
        network = Aln(AlnConfig.model_validate_json(checkpoint.config_json))
    network.load_state_dict({name: torch.from_numpy(array) for name, array in checkpoint.weights().items()})
    return network.eval()


def save(
    network: nn.Module,
    config: FvpnConfig | PaperFvpnConfig | AlnConfig,
    folder: Path,
    samples: Sequence[Sequence[Pixels]] = (),
) -> None:
    """Kernels are stored in half precision. Given `samples` of the network's inputs, the export computes in int8."""
    network = copy.deepcopy(network).to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    weights = {name: value.half() if value.ndim > 1 else value for name, value in network.state_dict().items()}
    network.load_state_dict(weights)
    arrays = {name: value.contiguous().numpy() for name, value in weights.items()}
    if isinstance(network, Fvpn):
        network.fold_stem()
    model = export(network, config)
    model = quantise(model, samples) if samples else with_half_kernels(model)
    folder.mkdir(parents=True, exist_ok=True)
    write_checkpoint(
        checkpoint_path(folder, config.network), config.model_dump_json(), arrays, model.SerializeToString()
    )
