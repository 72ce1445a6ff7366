"""A trained network as one safetensors file: its weights, its config with the label sets, and its ONNX export."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from dave_models.errors import DaveError

FORMAT = "1"
SHIPPED = Path(__file__).parent / "weights"
_EXPORT = "export.onnx"

Network = Literal["fvpn", "aln"]


def checkpoint_path(folder: Path, network: Network) -> Path:
    return folder / f"{network}.safetensors"


def write_checkpoint(path: Path, config_json: str, weights: dict[str, NDArray[Any]], export: bytes) -> None:
    metadata = {"format": FORMAT, "config": config_json, "version": hashlib.sha256(export).hexdigest()[:8]}
    partial = path.with_suffix(".partial")
    partial.write_bytes(save({**weights, _EXPORT: np.frombuffer(export, np.uint8)}, metadata))
    partial.replace(path)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    network: Network
    config_json: str
    version: str

    @classmethod
    def find(cls, network: Network, folder: Path | None = None) -> Self:
        """The checkpoint in `folder`. A folder may hold just one of the networks: the other is then the shipped one."""
        if folder and not any(checkpoint_path(folder, name).exists() for name in ("fvpn", "aln")):
            raise DaveError(f"{folder} holds neither fvpn.safetensors nor aln.safetensors")
        path = checkpoint_path(folder if folder and checkpoint_path(folder, network).exists() else SHIPPED, network)
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
        except (OSError, SafetensorError) as error:
            raise DaveError(f"{path} is not a checkpoint: {error}") from None
        if metadata.get("format") != FORMAT:
            raise DaveError(f"{path} has checkpoint format {metadata.get('format')}; this DAVE reads format {FORMAT}")
        return cls(path, network, metadata["config"], metadata["version"])

    def export(self) -> bytes:
        with safe_open(self.path, "numpy") as file:
            return bytes(file.get_tensor(_EXPORT).data)

    def weights(self) -> dict[str, NDArray[Any]]:
        return {name: array for name, array in load_file(self.path).items() if name != _EXPORT}
