"""What the teachers made of a data folder, in one small file with no pictures."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from dave_models.arrays import Floats
from dave_models.boxes import Detections
from dave_models.errors import DaveError

_PIXEL_STEPS, _SCORE_STEPS, _CHANCE_STEPS = 4, 100, 25
"""Whole numbers of these steps compress several times better than floats."""


@dataclass
class ModelLabels:
    boxes: dict[str, Detections] = field(default_factory=dict)
    """By `Scene.name`, in pixels."""
    chances: dict[int, Floats] = field(default_factory=dict)
    """By `Crop.key`, laid out as the ALN's scores."""

    def save(self, path: Path) -> None:
        rows = np.concatenate([np.column_stack([each.boxes, each.scores]) for each in self.boxes.values()])
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            np.savez_compressed(
                file,
                names=np.frombuffer("\n".join(self.boxes).encode(), np.uint8),
                counts=[len(each) for each in self.boxes.values()],
                boxes=(rows[:, :4].T * _PIXEL_STEPS).round().astype(np.uint16, order="C"),
                scores=(rows[:, 4] * _SCORE_STEPS).round().astype(np.uint8),
                keys=np.array(list(self.chances), np.uint32),
                chances=(np.array(list(self.chances.values())).T * _CHANCE_STEPS).round().astype(np.uint8, order="C"),
            )
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as file:
                found = Detections(file["boxes"].T.astype(np.float32) / _PIXEL_STEPS, file["scores"] / _SCORE_STEPS)
                ends, names = file["counts"].cumsum(), file["names"].tobytes().decode().split("\n")
                boxes = {name: found[start:end] for name, start, end in zip(names, [0, *ends], ends, strict=False)}
                chances = file["chances"].T.astype(np.float32) / _CHANCE_STEPS
                return cls(boxes, dict(zip(file["keys"].tolist(), chances, strict=True)))
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
            raise DaveError(f"{path} is not a file written by `dave train labels`") from None
