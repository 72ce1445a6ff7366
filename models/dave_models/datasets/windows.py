"""Small windows around vehicles, which teach the FVPN many times faster than whole frames of mostly road."""

from collections import Counter

import numpy as np

from dave_models.arrays import Floats, Pixels
from dave_models.boxes import areas, sizes
from dave_models.datasets.scenes import Scene
from dave_models.datasets.weather import degrade, log_uniform, relight
from dave_models.fvpn.config import FvpnConfig
from dave_models.planes import Planes, shrink

_CAMERA_BALANCE = 0.85
"""A camera's share grows with its pictures to this power: a thousand of one view teach less than a thousand views."""
_ANYWHERE = 0.27
"""The share of windows that are placed at random, to show what is not a vehicle."""
_MIN_VISIBLE = 0.3


class WindowSampler:
    def __init__(self, scenes: list[Scene], config: FvpnConfig) -> None:
        self._scenes, self._config = scenes, config
        pictures = Counter(scene.camera for scene in scenes)
        weights = np.array([pictures[s.camera] ** (_CAMERA_BALANCE - 1) * (1 + len(s.boxes)) ** 0.4 for s in scenes])
        self._shares = weights / weights.sum()

    def batch(self, rng: np.random.Generator, count: int, side_px: int) -> tuple[Pixels, Pixels, Floats]:
        """Luma, chroma and truth, as `Fvpn.forward` and `fvpn_loss` take them."""
        planes, truths = [], []
        for index, choice in enumerate(rng.choice(len(self._scenes), count, p=self._shares)):
            picture, truth = self._window(self._scenes[choice], rng, side_px)
            detail = rng.uniform(0.5, 0.9) if rng.random() < 0.12 else 1
            picture = degrade(relight(picture, rng, keep_color=False), rng, detail=detail)
            planes.append(Planes.from_bgr(picture).studio_range())
            truths.append(np.column_stack([np.full(len(truth), index), truth]))
        lumas, chromas = zip(*planes, strict=True)
        return np.stack(lumas), np.stack(chromas), np.concatenate(truths, dtype=np.float32)

    def _place(self, scene: Scene, rng: np.random.Generator, side_px: int) -> tuple[Floats, Floats]:
        """The window's centre in the scene, and its scale along x and y, near that of some level of the pyramid."""
        config, extent = self._config, np.array(scene.picture.shape[1::-1], float)
        scale = min(config.long_side_px / extent.max() * log_uniform(rng, 0.55, 1.7), 2.4)
        if len(scene.boxes) and rng.random() > _ANYWHERE:
            lengths = sizes(scene.boxes).max(1)
            odds = np.sqrt(lengths + 1, dtype=float)
            chosen = rng.choice(len(odds), p=odds / odds.sum())
            # Now and then a vehicle stays too large, so that its wheels and windows are learnt as background.
            while lengths[chosen] * scale > config.largest_px * 1.15 and rng.random() < 0.85:
                scale /= config.level_ratio
            box = scene.boxes[chosen]
            centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.35, 0.35, 2) * side_px / scale
        else:
            scale /= config.level_ratio if rng.random() < 0.25 else 1
            centre = rng.random(2) * extent
        stretch = log_uniform(rng, 0.87, 1.15)
        return centre, np.array([scale * stretch, scale / stretch])

    def _window(self, scene: Scene, rng: np.random.Generator, side_px: int) -> tuple[Pixels, Floats]:
        config, extent = self._config, np.array(scene.picture.shape[1::-1])
        centre, scale = self._place(scene, rng, side_px)
        span = np.minimum(np.ceil(side_px / scale), extent).astype(int)
        corner = np.clip(centre - span / 2, 0, extent - span).astype(int)
        width, height = np.clip(np.round(span * scale), 1, side_px).astype(int)
        cut = scene.picture[corner[1] : corner[1] + span[1], corner[0] : corner[0] + span[0]]
        window = np.full((side_px, side_px, 3), 128, np.uint8)
        window[:height, :width] = shrink(cut, width, height)

        whole = (np.concatenate([scene.boxes, scene.ignored]) - np.tile(corner, 2)) * np.tile((width, height) / span, 2)
        boxes = whole.clip(0, [width, height, width, height])
        length, visible = sizes(boxes).max(1), areas(boxes) / (areas(whole) + 1e-6)
        peak = np.interp(length, [config.largest_px, config.blind_px], [1, 0])
        peak[(length < config.smallest_px) | (visible < _MIN_VISIBLE)] = 0
        peak[len(scene.boxes) :] = 0
        trust = np.concatenate([scene.trust, np.zeros(len(scene.ignored))])
        truth = np.column_stack([boxes, peak, trust])[(visible > 0) & (length < config.blind_px)]
        if rng.random() < 0.5:
            window, truth[:, [0, 2]] = np.ascontiguousarray(window[:, ::-1]), side_px - truth[:, [2, 0]]
        return window, truth
