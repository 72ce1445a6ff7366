"""The CUDA engine: the torch module itself, in half precision. It runs on the CPU too, for validation and tests."""

import torch

from dave_models.arrays import Floats, Pixels


class TorchEngine:
    def __init__(self, network: torch.nn.Module, device: str) -> None:
        self._network = network.to(device).eval()
        self._device = device

    @torch.inference_mode()
    def run(self, *inputs: Pixels) -> list[Floats]:
        with torch.autocast("cuda", torch.float16, enabled=self._device == "cuda"):
            outputs = self._network(*(torch.tensor(array, device=self._device) for array in inputs))
        return [output.float().cpu().numpy() for output in outputs]
