"""Rules that fit the simulator's scenes, and its truth about what they find."""

from collections import Counter, defaultdict

import cv2
import numpy as np

from dave_models.boxes import iou
from dave_models.rendered.junction import ARMS

_WHOLE_PICTURE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)


def in_picture(scene, points_m):
    return scene.project(points_m) / (scene.width, scene.height)


def true_boxes(scene):
    """What a perfect detector would find, as a function of time."""
    size = np.tile((scene.width, scene.height), 2)
    return lambda seconds: [each.box_px / size for each in scene.vehicles(seconds) if each.visible > 0.3]


def road_rules(scene):
    """A line across the road, and a calibration of twelve metres by ten."""
    corners = in_picture(scene, [(-6, -5), (6, -5), (6, 5), (-6, 5)])
    line = in_picture(scene, [(-10, 0), (10, 0)]).clip(0, 1)
    return {
        "lines": [{"name": "middle", "points": line.tolist()}],
        "calibration": {"points": corners.tolist(), "distances_m": [12, 10]},
    }


def junction_rules(scene):
    outlines = {arm: in_picture(scene, scene.arm_m(arm)).astype(np.float32) for arm in ARMS}
    seen = {arm: cv2.intersectConvexConvex(outline, _WHOLE_PICTURE)[1] for arm, outline in outlines.items()}
    return {
        "legs": [{"name": arm, "points": points.reshape(-1, 2).clip(0, 1).tolist()} for arm, points in seen.items()]
    }


def true_vehicle(scene, event, start):
    there = scene.vehicles(event.time.timestamp() - start)
    box = np.array([event.vehicle.box]) * np.tile((scene.width, scene.height), 2)
    return there[iou(box, np.array([each.box_px for each in there]))[0].argmax()]


def true_movements(scene, seconds):
    """Of the vehicles that are seen on both their legs in the first `seconds`, which must be a multiple of 4."""
    nearest = defaultdict(lambda: (np.inf, 0))
    for time in np.arange(-2, seconds + 2, 0.5):
        for each in scene.vehicles(time):
            nearest[each.id] = min(nearest[each.id], (np.hypot(*each.position_m), time))
    return Counter(scene.movement(number) for number, (_, time) in nearest.items() if 2 < time < seconds - 2)
