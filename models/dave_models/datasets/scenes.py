"""Whole pictures with their vehicles' boxes."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from dave_models.arrays import Floats, Pixels
from dave_models.boxes import Detections, iou
from dave_models.errors import DaveError
from dave_models.pictures import read_picture

_SAME_VEHICLE_IOU = 0.4


def no_boxes() -> Floats:
    return np.zeros((0, 4), np.float32)


@dataclass(eq=False)
class Scene:
    """Boxes are in pixels. `kinds` (class names) and `trust` (in the edges, 1 for people's) go with `boxes`."""

    source: Path | Pixels
    camera: str
    boxes: Floats = field(default_factory=no_boxes)
    kinds: list[str] = field(default_factory=list)
    trust: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    ignored: Floats = field(default_factory=no_boxes)
    people: Floats = field(default_factory=no_boxes)
    complete: bool = True
    """Whether every vehicle has a box or lies in an ignored region."""
    name: str = ""
    """What files of labels call it: its path in the data folder, and for a video's frame `#` and its number."""
    _picture: Pixels | None = field(default=None, init=False, repr=False)

    @property
    def picture(self) -> Pixels:
        if self._picture is None:  # Before Python 3.12, `cached_property` would let only one thread decode.
            self._picture = read_picture(self.source) if isinstance(self.source, Path) else self.source
        return self._picture

    def add(self, found: Detections, *, sure: float, trust: float) -> None:
        """Add a model's boxes (in pixels) of vehicles that have none. Below the score `sure` they are only ignored."""
        unlabelled = iou(found.boxes, self.boxes).max(1, initial=0) < _SAME_VEHICLE_IOU
        new, doubtful = (found.boxes[unlabelled & side] for side in (found.scores >= sure, found.scores < sure))
        self.boxes = np.concatenate([self.boxes, new], dtype=np.float32)
        self.trust = np.concatenate([self.trust, np.full(len(new), trust)], dtype=np.float32)
        self.kinds = self.kinds + ["vehicle"] * len(new)
        self.ignored = np.concatenate([self.ignored, doubtful], dtype=np.float32)


class _Pictured(Protocol):
    @property
    def picture(self) -> Pixels: ...


def decode(items: Iterable[_Pictured], threads: int) -> None:
    """Read all the pictures now, so that processes forked later share them."""
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda item: item.picture, items))


def split_by_camera(scenes: list[Scene], held_out: list[str]) -> tuple[list[Scene], list[Scene]]:
    """The scenes to train on, and those of the `held_out` cameras."""
    cameras = {scene.camera for scene in scenes}
    if unknown := set(held_out) - cameras:
        raise DaveError(f"cannot hold out {', '.join(sorted(unknown))}; the cameras are {', '.join(sorted(cameras))}")
    if cameras == set(held_out):
        raise DaveError("every camera is held out, so nothing is left to train on")
    return [s for s in scenes if s.camera not in held_out], [s for s in scenes if s.camera in held_out]
