"""Single vehicles with whichever labels they have, and things that only look like vehicles."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from dave_models.arrays import Floats, Pixels
from dave_models.boxes import areas, intersections, iou, sizes, to_pixels
from dave_models.datasets.scenes import Scene
from dave_models.errors import DaveError
from dave_models.fvpn.detector import Detector
from dave_models.labels import CAR_TYPES, HEADS, TYPES, canonical
from dave_models.pictures import read_picture
from dave_models.planes import Planes

_SMALLEST_PX = 10
_FALSE_ALARM_SCORE = 0.2
_FALSE_ALARM_IOU = 0.15


@dataclass
class Crop:
    """`box` is in pixels of the source; None means all of it.

    `labels` maps an attribute to the values that it may have: several for "a car of unknown body".
    """

    source: Path | Pixels | Scene
    group: str
    box: Floats | None = None
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    vehicle: bool = True

    @cached_property
    def picture(self) -> Pixels:
        if isinstance(self.source, Scene):
            return self.source.picture
        return read_picture(self.source) if isinstance(self.source, Path) else self.source

    @property
    def corners(self) -> Floats:
        return np.array([0.0, 0.0, *self.picture.shape[1::-1]]) if self.box is None else self.box

    def cut(self, corners: Floats | None = None) -> Pixels:
        height, width = self.picture.shape[:2]
        left, top, right, bottom = (round(edge) for edge in (self.corners if corners is None else corners))
        left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        return self.picture[top : max(bottom, top + 1), left : max(right, left + 1)]


def _possible(attribute: str, text: str) -> tuple[str, ...]:
    value = canonical(text, (*TYPES, "car") if attribute == "type" else HEADS[attribute])
    return CAR_TYPES if value == "car" else (value,)


def read_crop_table(path: Path) -> list[Crop]:
    """A table with the columns file and any of pose, color, type and source. An empty field is a missing label."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise DaveError(f"cannot read {path} as UTF-8 text: {error}") from None
    for delimiter in ",;\t":
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
        for start, row in enumerate(rows):
            header = [cell.lower().replace("colour", "color") for cell in row]
            if "file" in header and HEADS.keys() & header:
                return list(_crops_of_rows(path, header, rows, start + 1))
    raise DaveError(f"{path} has no header with the column file and one of {', '.join(HEADS)}")


def _crops_of_rows(path: Path, header: list[str], rows: list[list[str]], start: int) -> Iterator[Crop]:
    for number, row in enumerate(rows[start:], start + 1):
        if not (cells := {name: cell for name, cell in zip(header, row, strict=False) if cell}):
            continue
        try:
            labels = {attribute: _possible(attribute, cells[attribute]) for attribute in HEADS if attribute in cells}
        except ValueError as error:
            raise DaveError(f"{path}, line {number}: {error}") from None
        if not (file := path.parent / cells.get("file", "").replace("\\", "/")).is_file():
            raise DaveError(f"{path}, line {number}: there is no file {cells.get('file', '')!r}")
        yield Crop(file, cells.get("source", "table"), labels=labels)


def vehicles_in(scenes: list[Scene]) -> list[Crop]:
    return [
        Crop(scene, "cameras", box, {"type": _possible("type", kind)} if kind in (*TYPES, "car") else {})
        for scene in scenes
        for box, kind in zip(scene.boxes, scene.kinds, strict=True)
        if sizes(box).min() >= _SMALLEST_PX
    ]


def mine_negatives(scene: Scene, detector: Detector) -> list[Crop]:
    """The FVPN's own false alarms in a scene, and its people and bicycles."""
    height, width = scene.picture.shape[:2]
    found = to_pixels(
        detector.detect(Planes.from_bgr(scene.picture), min_score=_FALSE_ALARM_SCORE).boxes, width, height
    )
    vehicles, negatives = np.concatenate([scene.boxes, scene.ignored]), []
    for group, boxes in (("false alarms", found), ("people", scene.people)):
        # A piece of a vehicle, or its rider, is too near the truth to be taught as background.
        clear = iou(boxes, vehicles).max(1, initial=0) < _FALSE_ALARM_IOU
        clear &= intersections(boxes, vehicles).max(1, initial=0) < 0.3 * areas(boxes)
        clear &= sizes(boxes).max(1) >= 1.5 * _SMALLEST_PX
        negatives += [Crop(scene, group, box, vehicle=False) for box in boxes[clear]]
    return negatives
