"""Single vehicles with whichever labels they have, and things that only look like vehicles."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from dave_models.arrays import Floats, Pixels
from dave_models.boxes import areas, intersections, iou, sizes, to_pixels
from dave_models.datasets.scenes import Scene
from dave_models.fvpn.detector import Detector
from dave_models.labels import CAR_TYPES, TYPES
from dave_models.planes import Planes

_SMALLEST_PX, _READABLE_PX = 10, 30
_FALSE_ALARM_SCORE = 0.12
_FALSE_ALARM_IOU = 0.15
_TYPES_OF_CLASS = {
    **{kind: (kind,) for kind in TYPES},
    "car": (*CAR_TYPES, "van"),
    "truck": ("truck", "van", "pickup"),
    "pickup": ("pickup", "truck"),
    "van": ("van", "mpv"),
    "suv": ("suv", "mpv"),
}
"""Those who label boxes use few classes, and each set draws the lines between them elsewhere."""


@dataclass(eq=False)
class Crop:
    """`box` is in pixels of the scene; None means all of it.

    `labels` maps an attribute to the values that it may have: several for "a car of unknown body".
    `chances` are a teacher's, laid out as the ALN's scores.
    """

    scene: Scene
    group: str
    box: Floats | None = None
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    vehicle: bool = True
    chances: Floats | None = None

    @property
    def picture(self) -> Pixels:
        return self.scene.picture

    @property
    def key(self) -> int:
        """What a file of model labels calls it."""
        return zlib.crc32(f"{self.scene.name}{'' if self.box is None else self.box.astype(int).tolist()}".encode())

    @property
    def corners(self) -> Floats:
        return np.array([0.0, 0.0, *self.picture.shape[1::-1]]) if self.box is None else self.box

    def cut(self, corners: Floats | None = None) -> Pixels:
        height, width = self.picture.shape[:2]
        left, top, right, bottom = map(round, (self.corners if corners is None else corners).tolist())
        left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        return self.picture[top : max(bottom, top + 1), left : max(right, left + 1)]


def vehicles_in(scenes: list[Scene]) -> list[Crop]:
    return [
        Crop(scene, "cameras" if side >= _READABLE_PX else "far", box, {"type": types} if types else {})
        for scene in scenes
        for box, side, types in zip(
            scene.boxes, areas(scene.boxes) ** 0.5, map(_TYPES_OF_CLASS.get, scene.kinds), strict=True
        )
        if side >= _SMALLEST_PX
    ]


def mine_negatives(scene: Scene, detector: Detector) -> list[Crop]:
    """The FVPN's own false alarms in a scene, its people and bicycles, and one piece of its background."""
    height, width = scene.picture.shape[:2]
    found = detector.detect(Planes.from_bgr(scene.picture), min_score=_FALSE_ALARM_SCORE).boxes
    rng = np.random.default_rng(zlib.crc32(scene.name.encode()))
    extent = rng.uniform(0.04, 0.25) * rng.uniform(0.7, 1.4, 2)
    corner = rng.random(2) * (1 - extent)
    vehicles, negatives = np.concatenate([scene.boxes, scene.ignored]), []
    for group, boxes in (
        ("false alarms", to_pixels(found, width, height)),
        ("people", scene.people),
        ("background", to_pixels(np.array([[*corner, *(corner + extent)]]), width, height)),
    ):
        # A piece of a vehicle, or its rider, is too near the truth to be taught as background.
        clear = iou(boxes, vehicles).max(1, initial=0) < _FALSE_ALARM_IOU
        clear &= intersections(boxes, vehicles).sum(1) < 0.3 * areas(boxes)
        clear &= sizes(boxes).max(1) >= 1.5 * _SMALLEST_PX
        negatives += [Crop(scene, group, box, vehicle=False) for box in boxes[clear]]
    return negatives
