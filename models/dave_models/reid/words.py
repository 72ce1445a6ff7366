"""What the two bags of words share."""

import cv2
import numpy as np

from dave_models.arrays import Floats, Pixels
from dave_models.planes import shrink

WIDTH_PX, HEIGHT_PX = 64, 128
_ENOUGH = (cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 25, 1e-3)


def normalised(crop: Pixels) -> Pixels:
    return shrink(crop, WIDTH_PX, HEIGHT_PX)


def rooted(histograms: Floats) -> Floats:
    """Euclidean distances between these are Hellinger's between the histograms."""
    return np.asarray(np.sqrt(histograms / histograms.sum(-1, keepdims=True).clip(1e-9)), np.float32)


def k_means(points: Floats, count: int) -> Floats:
    """`count` centres. Where the points are too few, they are the centres, some of them more than once."""
    if len(points) <= count:
        return np.resize(points, (count, points.shape[1]))
    cv2.setRNGSeed(0)
    labels = np.zeros(len(points), np.int32)
    return np.asarray(cv2.kmeans(points, count, labels, _ENOUGH, 1, cv2.KMEANS_PP_CENTERS)[2], np.float32)
