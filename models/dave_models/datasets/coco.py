"""COCO files: labels, and a detector's results."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dave_models.arrays import Floats
from dave_models.boxes import Detections
from dave_models.datasets.annotations import VEHICLE, Annotations, picture_size
from dave_models.errors import DaveError

Record = dict[str, Any]


@contextmanager
def _expecting(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DaveError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DaveError(f"{path} is not {what} ({error!r})") from None


def _locate(path: Path, name: str) -> Path:
    """Tools keep pictures beside the file, under images/, or in a folder named for the split, here or a level up."""
    name, split = name.replace("\\", "/"), path.stem.rpartition("_")[2]
    folders = [root / sub for root in (path.parent, path.parent / "..") for sub in ("", "images", "data")]
    places = (folder / sub / tail for tail in (name, Path(name).name) for folder in folders for sub in ("", split))
    found = next((place for place in places if place.is_file()), path.parent / name)
    return found.resolve() if ".." in found.parts else found


def corners(boxes: Sequence[Record]) -> Floats:
    found = np.array([box["bbox"] for box in boxes], float).reshape(len(boxes), 4)
    found[:, 2:] += found[:, :2]
    return found


def read_coco(path: Path) -> list[tuple[Record, Path, list[Record]]]:
    """Each image's record, its file, and its annotations with their class name added as `kind`."""
    with _expecting(path, "a COCO file of images and annotations"):
        coco = json.loads(path.read_bytes())
        names = {str(category["id"]): str(category["name"]).lower() for category in coco.get("categories", ())}
        boxes = defaultdict(list)
        for box in coco.get("annotations", ()):
            boxes[str(box["image_id"])].append({**box, "kind": names.get(str(box.get("category_id")), VEHICLE)})
        return [(image, _locate(path, image["file_name"]), boxes[str(image["id"])]) for image in coco["images"]]


def read_coco_annotations(path: Path) -> list[Annotations]:
    found = []
    for image, file, boxes in read_coco(path):
        with _expecting(path, f"valid COCO for {file.name}"):
            width, height = int(image.get("width") or 0), int(image.get("height") or 0)
            found.append(
                Annotations(
                    image["id"],
                    file,
                    *((width, height) if width and height else picture_size(file)),
                    camera=str(image.get("camera", file.parent.name)),
                    boxes=corners(boxes),
                    names=[box["kind"] for box in boxes],
                    crowd=np.array([int(box.get("iscrowd") or 0) for box in boxes], bool),
                    complete=bool(image.get("complete", True)),
                )
            )
    return found


def read_results(path: Path, pictures: Sequence[Annotations], categories: Collection[int] = ()) -> list[Detections]:
    """What another detector found in each picture, of `categories` if any are given.

    A box names its picture by `file_name`, or else by `image_id`, which outside COCO is the file name's stem.
    """
    by_file = {str(picture.file.resolve()): row for row, picture in enumerate(pictures)}
    ids = [str(picture.id).lstrip("0") for picture in pictures]  # Ultralytics writes the name 0007 as 7.
    repeats = Counter(ids)
    by_id = {key: row for row, key in enumerate(ids) if repeats[key] == 1}
    by_id |= {picture.file.name: row for row, picture in enumerate(pictures) if picture.id == picture.file.stem}
    with _expecting(path, "a list of COCO results, each with image_id, bbox and score"):
        named: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for box in json.loads(path.read_bytes()):
            if not categories or box["category_id"] in categories:
                named[box.get("file_name", ""), str(box["image_id"])].append(box)
        rows: list[list[Record]] = [[] for _ in pictures]
        for (name, image_id), boxes in named.items():
            row = by_file.get(str(Path(name).resolve()), by_id.get(Path(name).name, by_id.get(image_id.lstrip("0"))))
            if row is None:
                raise DaveError(f"{path} has boxes for image {name or image_id}, which is not one labelled picture")
            rows[row] += boxes
        found = []
        for picture, boxes in zip(pictures, rows, strict=True):
            scores = np.array([float(box["score"]) for box in boxes])
            scaled = corners(boxes) / np.tile((picture.width, picture.height), 2)
            found.append(Detections(scaled, scores).ranked())
    return found
