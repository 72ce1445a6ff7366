"""What verification lets through and what it loses, against labelled tracks, for `benchmarks.accuracy`."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from dave import Models
from dave.pipeline.video import Annotation
from dave.schema.camera import camera_of
from dave.video.source import open_source
from dave_models.arrays import Pixels
from dave_models.boxes import areas, iou, to_pixels

_SAME_IOU, _LEAST_FRAMES = 0.4, 5
"""The labels' boxes are loose, so a track is a labelled vehicle's if they overlap this much, this often."""
_TILE_PX, _TILES_IN_ROW = 128, 10


@dataclass
class Verdicts:
    verified: int
    unlabelled: list[Pixels]
    """The largest view of each verified vehicle that matches no label. It is false, or too distant to be labelled."""
    tracked: int
    lost: list[Pixels]
    """The same of each labelled vehicle that had a confirmed track, and no verified one."""


def judge(clip: Path, models: Models) -> Verdicts:
    truth, hits = np.loadtxt(clip.with_suffix(".txt"), delimiter=","), defaultdict(Counter)
    views, confirmed = {}, set()

    def on_frame(frame, tracks):
        labels, picture = truth[truth[:, 0] == frame.number + 1], frame.picture
        corners = np.hstack([labels[:, 2:4], labels[:, 2:4] + labels[:, 4:6]])
        overlaps = iou(to_pixels(tracks.boxes, picture.width, picture.height), corners)
        for row, vehicle in enumerate(map(annotation.spotter.vehicle_id, tracks.ids.tolist())):
            confirmed.update([vehicle] * int(tracks.confirmed[row]))
            if overlaps[row].max(initial=0) > _SAME_IOU:
                hits[vehicle][labels[overlaps[row].argmax(), 1]] += 1
            if (area := areas(box := tracks.boxes[row])) > views.get(vehicle, (0,))[0]:
                around = box + 0.3 * np.concatenate([box[:2] - box[2:], box[2:] - box[:2]])
                views[vehicle] = area, picture.cropped(around).to_bgr()

    with open_source(str(clip)) as source:
        annotation = Annotation(camera_of(str(clip), {}), source, models, on_frame)
        verified = {event.vehicle.id for event in annotation}
    owners = {
        vehicle: best[0]
        for vehicle in sorted(confirmed)
        for best in hits[vehicle].most_common(1)
        if best[1] >= _LEAST_FRAMES
    }
    kept = {label for vehicle, label in owners.items() if vehicle in verified}
    lost = {label: views[vehicle][1] for vehicle, label in owners.items() if label not in kept}
    unlabelled = [views[vehicle][1] for vehicle in sorted(verified - owners.keys())]
    return Verdicts(len(verified), unlabelled, len(set(owners.values())), list(lost.values()))


def draw_sheet(views: list[Pixels], path: Path) -> None:
    tiles = [cv2.resize(view, (_TILE_PX, _TILE_PX), interpolation=cv2.INTER_CUBIC) for view in views]
    tiles += [np.zeros((_TILE_PX, _TILE_PX, 3), np.uint8)] * (_TILES_IN_ROW - len(tiles) % _TILES_IN_ROW)
    rows = [np.hstack(tiles[first : first + _TILES_IN_ROW]) for first in range(0, len(tiles), _TILES_IN_ROW)]
    cv2.imwrite(str(path), np.vstack(rows))
