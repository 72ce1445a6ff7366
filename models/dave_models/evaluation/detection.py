"""How good a detector is: average precision, recall by size, and what its mistakes are."""

import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from dave_models.arrays import Floats
from dave_models.boxes import Detections
from dave_models.datasets.scenes import Scene
from dave_models.errors import DaveError
from dave_models.evaluation.matching import SMALLEST_PX, VERDICTS, Matches, Truth, match_by_camera
from dave_models.fvpn.detector import Detector
from dave_models.planes import Planes

RECALLS = np.linspace(0, 1, 101)
_SIZES_PX = (SMALLEST_PX, 24, 32, 64, 128, np.inf)


class CameraScore(BaseModel):
    pictures: int
    vehicles: int
    ap50: float | None
    ap70: float | None


class SizeScore(BaseModel):
    """Recall at IoU 0.5: at the working score, and at any score."""

    vehicles: int
    recall: float
    reach: float


class DetectionReport(BaseModel):
    """APs and curves (precision at each of `RECALLS`) are means over the cameras that have vehicles."""

    ap50: float
    ap70: float
    cameras: dict[str, CameraScore]
    curve50: list[float]
    curve70: list[float]
    working_score: float
    """Where F1 at IoU 0.5 is highest. Detectors' scores mean different things, so each is judged at its own."""
    sizes: dict[str, SizeScore]
    verdicts: dict[str, int]
    """Of the detections from the working score up, at IoU 0.7."""

    @classmethod
    def of(cls, truths: Sequence[Truth], found: Sequence[Detections]) -> Self:
        if not any(len(truth.vehicles) for truth in truths):
            raise DaveError("the labels hold no vehicle that is large enough to score")
        loose, tight = (match_by_camera(truths, found, min_iou) for min_iou in (0.5, 0.7))
        curves50, curves70 = (
            {name: precisions(each.hits, len(each.found_at)) for name, each in matches.items() if len(each.found_at)}
            for matches in (loose, tight)
        )
        cameras = {
            name: CameraScore(
                pictures=sum(truth.camera == name for truth in truths),
                vehicles=len(each.found_at),
                ap50=curves50[name].mean() if name in curves50 else None,
                ap70=curves70[name].mean() if name in curves70 else None,
            )
            for name, each in loose.items()
        }
        curve50, curve70 = (np.mean(list(curves.values()), 0) for curves in (curves50, curves70))
        all_loose, all_tight = (Matches.pooled(list(matches.values())) for matches in (loose, tight))
        score = _working_score(all_loose)
        counts = np.bincount(all_tight.verdicts[all_tight.scores >= score], minlength=len(VERDICTS))
        return cls(
            ap50=curve50.mean(),
            ap70=curve70.mean(),
            cameras=cameras,
            curve50=curve50.tolist(),
            curve70=curve70.tolist(),
            working_score=score,
            sizes=_recall_by_size(all_loose, score),
            verdicts=dict(zip(VERDICTS, counts.tolist(), strict=True)),
        )


def _working_score(matches: Matches) -> float:
    f1 = np.cumsum(matches.hits) / (np.arange(1, len(matches.scores) + 1) + len(matches.found_at))
    return float(matches.scores[f1.argmax()]) if len(f1) else 1.0


def _recall_by_size(matches: Matches, score: float) -> dict[str, SizeScore]:
    found = {}
    for low, high in itertools.pairwise(_SIZES_PX):
        if len(scores := matches.found_at[(low <= matches.lengths_px) & (matches.lengths_px < high)]):
            size = SizeScore(vehicles=len(scores), recall=(scores >= score).mean(), reach=(scores > -np.inf).mean())
            found[f"{low}-{high}" if high < np.inf else f"{low}+"] = size
    return found


def precisions(hits: ArrayLike, vehicles: int) -> Floats:
    """The best precision to be had at each of `RECALLS`, from whether each detection was right, surest first."""
    right = np.cumsum(hits)
    precision = np.maximum.accumulate(np.append(right / np.arange(1, len(right) + 1), 0)[::-1])[::-1]
    return precision[np.searchsorted(right / max(vehicles, 1), RECALLS)]


def area_under_curve(hits: ArrayLike, vehicles: int) -> float:
    return float(precisions(hits, vehicles).mean())


def average_precision(detector: Detector, scenes: list[Scene], thresholds: tuple[float, ...]) -> list[float]:
    """AP at each IoU threshold over all the scenes together, for validation. A teacher's boxes are not scored."""
    truths = [Truth.of(scene, scene.picture.shape[1], scene.picture.shape[0], complete=True) for scene in scenes]
    found = [detector.detect(Planes.from_bgr(scene.picture), min_score=0.03) for scene in scenes]
    pools = (Matches.pooled(list(match_by_camera(truths, found, min_iou).values())) for min_iou in thresholds)
    return [area_under_curve(pool.hits, len(pool.found_at)) for pool in pools]
