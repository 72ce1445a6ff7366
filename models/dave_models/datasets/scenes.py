"""Whole pictures with their vehicles' boxes, from COCO files and from the renderer."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dave_models.arrays import Floats, Pixels
from dave_models.boxes import iou
from dave_models.errors import DaveError
from dave_models.pictures import read_picture

_NOT_VEHICLES = {"person", "bicycle"}
_SURE_SCORE = 0.9
"""By eye, a teacher's boxes above this are mostly right. The rest serve as regions to ignore."""
_SAME_VEHICLE_IOU = 0.35
_TEACHER_TRUST = 0.4
"""The teacher finds vehicles well but draws them loosely, so its edges count for less than people's."""


def _no_boxes() -> Floats:
    return np.zeros((0, 4), np.float32)


@dataclass
class Scene:
    """Boxes are in pixels. `kinds` (class names) and `trust` (in the edges, 0..1) go with `boxes`."""

    source: Path | Pixels
    camera: str
    boxes: Floats
    kinds: list[str]
    trust: Floats
    ignored: Floats = field(default_factory=_no_boxes)
    people: Floats = field(default_factory=_no_boxes)

    @cached_property
    def picture(self) -> Pixels:
        return read_picture(self.source) if isinstance(self.source, Path) else self.source


def read_coco(path: Path) -> Iterator[tuple[dict[str, Any], Path, list[dict[str, Any]]]]:
    """Each image's record, its file, and its annotations with their class name added as `kind`."""
    try:
        coco = json.loads(path.read_bytes())
        names = {category["id"]: category["name"].lower() for category in coco.get("categories", ())}
        annotations = defaultdict(list)
        for box in coco.get("annotations", ()):
            annotations[box["image_id"]].append({**box, "kind": names.get(box.get("category_id"), "vehicle")})
        return iter([(image, path.parent / image["file_name"], annotations[image["id"]]) for image in coco["images"]])
    except OSError as error:
        raise DaveError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DaveError(f"{path} is not a COCO file of images and annotations ({error!r})") from None


def _corners(annotations: list[dict[str, Any]]) -> Floats:
    boxes = np.array([box["bbox"] for box in annotations], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def load_scenes(data: Path) -> list[Scene]:
    """`detection/train.json`, completed and extended by the teacher's `detr-labels.json` where there is one."""
    scenes = {}
    for image, file, annotations in read_coco(data / "detection" / "train.json"):
        vehicles = [box for box in annotations if not box.get("iscrowd") and box["kind"] not in _NOT_VEHICLES]
        crowds = _corners([box for box in annotations if box.get("iscrowd")])
        kinds, camera = [box["kind"] for box in vehicles], image.get("camera", file.parent.name)
        scenes[file] = Scene(file, camera, _corners(vehicles), kinds, np.ones(len(kinds), np.float32), crowds)
    if (teacher := data / "detr-labels.json").exists():
        for _, file, annotations in read_coco(teacher):
            blank = Scene(file, file.parent.name, _no_boxes(), [], np.zeros(0, np.float32))
            _complete(scenes.setdefault(file, blank), annotations)
    return list(scenes.values())


def _complete(scene: Scene, annotations: list[dict[str, Any]]) -> None:
    scene.people = _corners([box for box in annotations if box["kind"] in _NOT_VEHICLES])
    for annotation in sorted(annotations, key=lambda box: -box["score"]):
        box = _corners([annotation])
        if annotation["kind"] in _NOT_VEHICLES or iou(box, scene.boxes).max(initial=0) > _SAME_VEHICLE_IOU:
            continue
        if annotation["score"] < _SURE_SCORE:
            scene.ignored = np.concatenate([scene.ignored, box])
        else:
            scene.boxes = np.concatenate([scene.boxes, box])
            scene.trust = np.append(scene.trust, np.float32(_TEACHER_TRUST))
            # The teacher calls vans and pickups cars or trucks as it pleases.
            scene.kinds.append(annotation["kind"] if annotation["kind"] in ("bus", "motorcycle") else "vehicle")


def split_by_camera(scenes: list[Scene], held_out: list[str]) -> tuple[list[Scene], list[Scene]]:
    """The scenes to train on, and those of the `held_out` cameras."""
    cameras = {scene.camera for scene in scenes}
    if unknown := set(held_out) - cameras:
        raise DaveError(f"cannot hold out {', '.join(sorted(unknown))}; the cameras are {', '.join(sorted(cameras))}")
    return [s for s in scenes if s.camera not in held_out], [s for s in scenes if s.camera in held_out]
