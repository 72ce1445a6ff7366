"""Where in a camera's picture the FVPN looks, and how closely."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dave.schema.camera import Scope
from dave.schema.geometry import Polygon
from dave_models.arrays import Floats
from dave_models.boxes import Detections
from dave_models.fvpn.detector import Detector
from dave_models.planes import Planes

_RELIABLE_PX = 16
"""The shortest vehicle that the FVPN is scored on, in pixels of the pyramid's first level."""
_MARGINS = np.array([-0.1, -0.2, 0.1, 0.05])
"""A region holds the ground under a vehicle. Its body reaches beyond that, and mostly upwards."""


def _within(polygon: Polygon, boxes: Floats) -> NDArray[np.bool_]:
    """Whether the bottom centre of each box is in the polygon or on its edge."""
    outline = np.array(polygon, np.float32)
    return np.array(
        [cv2.pointPolygonTest(outline, ((x1 + x2) / 2, y2), False) >= 0 for x1, _, x2, y2 in boxes.tolist()], bool
    )


def wanted_scale(min_vehicle_px: float) -> float:
    return _RELIABLE_PX / min_vehicle_px


def first_scale(detector: Detector, picture: Planes, min_vehicle_px: float | None) -> float:
    """Of the pyramid's first level. Enlarging beyond what the camera resolves would cost much and show nothing."""
    scale = detector.scale_for(picture)
    return min(wanted_scale(min_vehicle_px), max(scale, 1)) if min_vehicle_px else scale


def searched_area(region: Polygon) -> Floats:
    area: Floats = (np.concatenate([np.min(region, 0), np.max(region, 0)]) + _MARGINS).clip(0, 1)
    return area


def search(detector: Detector, picture: Planes, scope: Scope) -> Detections:
    scale = first_scale(detector, picture, scope.min_vehicle_px)
    if scope.region:
        area = searched_area(scope.region)
        found = detector.detect(picture.cropped(area), scale=scale)
        found = Detections(found.boxes * np.tile(area[2:] - area[:2], 2) + np.tile(area[:2], 2), found.scores)
        found = found[_within(scope.region, found.boxes)]
    else:
        found = detector.detect(picture, scale=scale)
    for mask in scope.masks:
        found = found[~_within(mask, found.boxes)]
    return found
