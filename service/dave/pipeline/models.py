"""The two networks, each loaded when it is first used."""

from functools import cached_property
from pathlib import Path

from dave_models.aln.classifier import Classifier, load_classifier
from dave_models.checkpoint import Checkpoint
from dave_models.engines.base import Device
from dave_models.engines.choice import resolve_device
from dave_models.fvpn.detector import Detector, load_detector


class Models:
    """The shipped weights, or those in `folder`. `threads` is for each network's engine and for decoding."""

    def __init__(self, folder: Path | str | None = None, *, device: Device = "auto", threads: int = 1) -> None:
        self.fvpn = Checkpoint.find("fvpn", Path(folder) if folder else None)
        self.aln = Checkpoint.find("aln", Path(folder) if folder else None)
        self.device, self.threads = resolve_device(device), threads

    @cached_property
    def detector(self) -> Detector:
        return load_detector(self.fvpn, device=self.device, threads=self.threads)

    def use_fvpn(self, checkpoint: Checkpoint) -> None:
        """From the next frame on. If it cannot be loaded, the old one stays."""
        self.detector = load_detector(checkpoint, device=self.device, threads=self.threads)
        self.fvpn = checkpoint

    @cached_property
    def classifier(self) -> Classifier:
        return load_classifier(self.aln, device=self.device, threads=self.threads)


def version_of(fvpn: str, aln: str) -> str:
    return f"fvpn-{fvpn}+aln-{aln}"
