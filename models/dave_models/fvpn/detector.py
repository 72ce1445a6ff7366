"""From a picture to boxes: the pyramid, the heatmaps' peaks, and one box for each peak."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np
from scipy.special import expit, logit

from dave_models.arrays import Floats
from dave_models.boxes import Detections, areas, intersections, iou, sizes
from dave_models.checkpoint import Checkpoint
from dave_models.engines.base import Device, Engine
from dave_models.engines.choice import open_engine
from dave_models.fvpn.batching import Batcher
from dave_models.fvpn.config import STRIDE, FvpnConfig, Pyramid
from dave_models.paper.config import PaperFvpnConfig
from dave_models.paper.inference import unify
from dave_models.planes import Planes

MIN_SCORE = 0.25
"""Below this a box is of no use even for carrying on a track."""
_MAX_CELLS = 1500
_SAME_PEAK_IOU = 0.5
_VOTING_IOU = 0.65
_INSIDE, _FILLS, _NESTED_DISCOUNT = 0.72, 0.2, 0.65
"""On training pictures, a box inside a surer one, or this much filled by surer ones, is as often right as a lone
box of this share of its score. Most are a cab, a helmet, or two vehicles taken for one."""
_HANDOVER = 0.75
"""A coarser level speaks only for vehicles of at least this share of the finer level's largest."""


class Detector:
    def __init__(self, engine: Engine, config: Pyramid) -> None:
        self._engine = engine
        self.config = config
        self._batcher: Batcher | None = None

    def batch_across_threads(self) -> None:
        """From now on, calls of `detect` that coincide share a run of the network, which is what fills a GPU."""
        self._batcher = Batcher(self.detect_batch)

    def scale_for(self, picture: Planes) -> float:
        return self.config.long_side_px / max(picture.width, picture.height)

    def detect(self, picture: Planes, *, min_score: float = MIN_SCORE, scale: float | None = None) -> Detections:
        """The pyramid starts at `scale` times the picture, and goes on until a vehicle that fills it would be seen."""
        if self._batcher:
            return self._batcher.detect(picture, min_score=min_score, scale=scale)
        return self.detect_batch([picture], min_score=min_score, scale=scale)[0]

    def detect_batch(
        self, pictures: Sequence[Planes], *, min_score: float = MIN_SCORE, scale: float | None = None
    ) -> list[Detections]:
        """`detect` for pictures of one shape, with one run of the network for each level."""
        config, floor = self.config, logit(min_score)
        cells: list[list[tuple[Floats, Floats]]] = [[] for _ in pictures]
        for level, (width, height, outputs) in enumerate(self._levels(pictures, scale)):
            for found, logits, boxes in zip(cells, *outputs, strict=True):
                (warm,) = (logits > floor).nonzero()
                if level:
                    warm = warm[sizes(boxes[warm]).max(1) > _HANDOVER * config.largest_px / config.level_ratio]
                found.append((boxes[warm] / np.array([width, height, width, height], np.float32), logits[warm]))
        merged = (map(np.concatenate, zip(*found, strict=True)) for found in cells)
        detections = (discount_nested(peaks(boxes.clip(0, 1), expit(logits))) for boxes, logits in merged)
        return [each[each.scores > min_score] for each in detections]

    def heatmap(self, picture: Planes) -> Floats:
        """The highest score that any level gives each place, (rows, columns)."""
        maps = []
        for width, height, (logits, _) in self._levels([picture], None):
            heat = expit(logits[0])
            for stride in (STRIDE << index for index in range(self.config.heatmaps)):
                rows, columns = math.ceil(height / stride), math.ceil(width / stride)
                maps.append(heat[: rows * columns].reshape(rows, columns))
                heat = heat[rows * columns :]
        return unify(maps)[0]

    def _levels(self, pictures: Sequence[Planes], scale: float | None) -> Iterator[tuple[int, int, list[Floats]]]:
        """Each level's width and height, and the network's outputs."""
        first, config = pictures[0], self.config
        scale = scale or self.scale_for(first)
        levels = level_sizes(first.width * scale, first.height * scale, config.largest_px, config.level_ratio)
        # All are made before the network runs, while the processor's cache still holds the one before.
        for size, inputs in zip(levels, list(first.pyramid(pictures, levels)), strict=True):
            yield *size, self._engine.run(*inputs)


@lru_cache(64)
def level_sizes(width: float, height: float, largest_px: float, ratio: float) -> list[tuple[int, int]]:
    """Whole cells, from about this size down to where a vehicle that fills the picture is within `largest_px`."""
    shrinks = [ratio**level for level in range(1 + max(0, math.ceil(math.log(max(width, height) / largest_px, ratio))))]
    return [(_whole_cells(width / shrink), _whole_cells(height / shrink)) for shrink in shrinks]


def _whole_cells(side_px: float) -> int:
    return STRIDE * max(1, round(side_px / STRIDE))


def load_detector(checkpoint: Checkpoint, *, device: Device, threads: int) -> Detector:
    from dave_models.paper.detector import PaperDetector  # It builds on this module.

    engine = open_engine(checkpoint, device=device, threads=threads)
    if checkpoint.is_paper_fvpn:
        return PaperDetector(engine, PaperFvpnConfig.model_validate_json(checkpoint.config_json))
    return Detector(engine, FvpnConfig.model_validate_json(checkpoint.config_json))


def peaks(boxes: Floats, scores: Floats) -> Detections:
    """Keep each cell that is the warmest of those that see its vehicle. The others vote on its box's edges."""
    order = np.argsort(-scores, kind="stable")[:_MAX_CELLS]
    order = order[(sizes(boxes[order]) > 0).all(1)]
    boxes, scores = boxes[order], scores[order]
    rectangles = np.concatenate([boxes[:, :2], sizes(boxes)], 1)
    kept = np.asarray(cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0, _SAME_PEAK_IOU), int)
    votes = np.where(iou(boxes[kept], boxes) > _VOTING_IOU, scores**2, 0)
    votes[np.arange(len(kept)), kept] = scores[kept] ** 2
    return Detections((votes @ boxes / votes.sum(1, keepdims=True)).clip(0, 1), scores[kept])


def discount_nested(found: Detections) -> Detections:
    area, shared = areas(found.boxes), np.tril(intersections(found.boxes, found.boxes), -1)
    is_part = shared.max(1, initial=0) > _INSIDE * area
    is_group = (shared * (shared > _INSIDE * area)).sum(1) > _FILLS * area
    scores = np.where(is_part | is_group, _NESTED_DISCOUNT * found.scores, found.scores)
    return Detections(found.boxes, scores).ranked()
