"""The two networks, each loaded when it is first used."""

import copy
import threading
from functools import cached_property
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

from dave_models.aln.classifier import Classifier, load_classifier
from dave_models.checkpoint import Checkpoint
from dave_models.engines.base import Device
from dave_models.engines.choice import resolve_device
from dave_models.fvpn.detector import Detector, load_detector


class Models:
    """The shipped weights, or those in `folder`. `threads` is for each network's engine and for decoding.

    Decoding on a GPU has never been run, so `auto` takes a GPU only where the CPU is no choice: for the paper's FVPN,
    and for training.
    """

    def __init__(self, folder: Path | str | None = None, *, device: Device = "auto", threads: int = 1) -> None:
        self.fvpn = Checkpoint.find("fvpn", Path(folder) if folder else None)
        self.aln = Checkpoint.find("aln", Path(folder) if folder else None)
        self.device = resolve_device("cpu" if device == "auto" and not self.fvpn.is_paper_fvpn else device)
        self.training_device, self.threads = device, threads
        self._batching = self.device == "cuda"
        self._detectors: WeakValueDictionary[str, Detector] = WeakValueDictionary()
        self._loading = threading.Lock()

    def for_thread(self) -> Self:
        """For one of a process's cameras. It may change its FVPN, and shares batches with those that use the same."""
        own = copy.copy(self)
        own._batching = True
        return own

    def _detector_of(self, checkpoint: Checkpoint) -> Detector:
        with self._loading:
            if not (detector := self._detectors.get(checkpoint.version)):
                detector = load_detector(checkpoint, device=self.device, threads=self.threads)
                self._detectors[checkpoint.version] = detector
                if self._batching:
                    detector.batch_across_threads()
        return detector

    @cached_property
    def detector(self) -> Detector:
        return self._detector_of(self.fvpn)

    def use_fvpn(self, checkpoint: Checkpoint) -> None:
        """From the next frame on. If it cannot be loaded, the old one stays."""
        self.detector, self.fvpn = self._detector_of(checkpoint), checkpoint

    @cached_property
    def classifier(self) -> Classifier:
        return load_classifier(self.aln, device=self.device, threads=self.threads)


def version_of(fvpn: str, aln: str) -> str:
    return f"fvpn-{fvpn}+aln-{aln}"
