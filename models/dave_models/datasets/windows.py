"""Windows around vehicles, which teach the FVPN faster than whole frames of mostly road."""

from collections import Counter

import cv2
import numpy as np

from dave_models.arrays import Floats, Pixels
from dave_models.boxes import areas, sizes
from dave_models.datasets.scenes import Scene
from dave_models.datasets.weather import degrade, log_uniform, obstruct, relight
from dave_models.fvpn.config import Pyramid
from dave_models.planes import Planes, shrink

_CAMERA_BALANCE = 0.85
"""A camera's share grows with its pictures to this power: a thousand of one view teach less than a thousand views."""
_ANYWHERE = 0.3
"""The share of windows that are placed at random, to show what is not a vehicle."""
_MIN_VISIBLE = 0.3
_INCOMPLETE_EMPTINESS = 0.3
"""Where vehicles go unlabelled, background counts for this much, or the network would learn to miss them too."""


class WindowSampler:
    """`zoom` is the range of scales, relative to that at which the pyramid starts."""

    def __init__(self, scenes: list[Scene], pyramid: Pyramid, zoom: tuple[float, float] = (0.5, 1.8)) -> None:
        self._scenes, self._pyramid, self._zoom = scenes, pyramid, zoom
        pictures = Counter(scene.camera for scene in scenes)
        weights = np.array([pictures[s.camera] ** (_CAMERA_BALANCE - 1) * (2 + len(s.boxes)) ** 0.3 for s in scenes])
        self._shares = weights / weights.sum()

    def batch(self, rng: np.random.Generator, count: int, side_px: int) -> tuple[Pixels, Pixels, Floats, Floats]:
        """Luma and chroma as `Fvpn.forward` takes them, then truth and emptiness as `fvpn_loss` does."""
        lumas = np.empty((count, 1, side_px, side_px), np.uint8)
        chromas = np.empty((count, 2, side_px // 2, side_px // 2), np.uint8)
        scenes, truths = [self._scenes[row] for row in rng.choice(len(self._scenes), count, p=self._shares)], []
        for index, scene in enumerate(scenes):
            picture, truth = self._window(scene, rng, side_px)
            detail = rng.uniform(0.4, 0.9) if rng.random() < 0.15 else 1
            picture = degrade(obstruct(relight(picture, rng, keep_color=False), rng), rng, detail=detail)
            lumas[index], chromas[index] = Planes.from_bgr(picture).studio_range()
            truths.append(np.column_stack([np.full(len(truth), index), truth]))
        emptiness = np.array([1 if scene.complete else _INCOMPLETE_EMPTINESS for scene in scenes], np.float32)
        return lumas, chromas, np.concatenate(truths, dtype=np.float32), emptiness

    def _place(self, scene: Scene, rng: np.random.Generator, side_px: int) -> tuple[Floats, Floats]:
        """The window's centre in the scene, and its scale along x and y, near that of some level of the pyramid."""
        pyramid, extent = self._pyramid, np.array(scene.picture.shape[1::-1], float)
        scale = min(pyramid.long_side_px / extent.max() * log_uniform(rng, *self._zoom), 2.8)
        if len(scene.boxes) and rng.random() > _ANYWHERE:
            lengths = sizes(scene.boxes).max(1)
            odds = np.sqrt(lengths + 1, dtype=float).cumsum()
            chosen = odds.searchsorted(rng.random() * odds[-1])
            # Now and then a vehicle stays too large, so that its wheels and windows are learnt as background.
            while lengths[chosen] * scale > pyramid.blind_px and rng.random() < 0.8:
                scale /= rng.uniform(2, pyramid.level_ratio)
            box = scene.boxes[chosen]
            centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.35, 0.35, 2) * side_px / scale
        else:
            scale /= pyramid.level_ratio if rng.random() < 0.08 else 1
            centre = rng.random(2) * extent
        stretch = log_uniform(rng, 0.85, 1.18)
        return centre, np.array([scale * stretch, scale / stretch])

    def _window(self, scene: Scene, rng: np.random.Generator, side_px: int) -> tuple[Pixels, Floats]:
        pyramid, extent = self._pyramid, np.array(scene.picture.shape[1::-1])
        centre, scale = self._place(scene, rng, side_px)
        span = np.minimum(np.ceil(side_px / scale), extent).astype(int)
        left, top = np.clip(centre - span / 2, 0, extent - span).astype(int)
        width, height = np.clip(np.round(span * scale), 1, side_px).astype(int)
        picture = shrink(scene.picture[top : top + span[1], left : left + span[0]], width, height)
        whole = np.concatenate([scene.boxes, scene.ignored]).reshape(-1, 2, 2) - (left, top)
        whole = (whole * ((width, height) / span)).reshape(-1, 4)
        boxes = whole.clip(0, [width, height, width, height])
        if rng.random() < 0.5:
            picture, boxes[:, [0, 2]] = cv2.flip(picture, 1), width - boxes[:, [2, 0]]
        if (width, height) != (side_px, side_px):
            fill = [int(rng.integers(160))] * 3
            picture = cv2.copyMakeBorder(
                picture, 0, side_px - height, 0, side_px - width, cv2.BORDER_CONSTANT, value=fill
            )

        length, visible = sizes(boxes).max(1), areas(boxes) / (areas(whole) + 1e-6)
        peak = np.interp(length, [pyramid.largest_px, pyramid.blind_px], [1, 0])
        peak[(length < pyramid.smallest_px) | (visible < _MIN_VISIBLE)] = 0
        peak[len(scene.boxes) :] = 0
        trust = np.concatenate([scene.trust, np.zeros(len(scene.ignored))])
        return picture, np.column_stack([boxes, peak, trust])[(visible > 0) & (length < pyramid.blind_px)]
