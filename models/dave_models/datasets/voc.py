"""Pascal VOC's layout, and the XML files that labelling tools leave beside pictures."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from dave_models.datasets.annotations import PICTURE_SUFFIXES, Annotations, files_in, picture_size
from dave_models.datasets.splits import Split, choose, files_of_split
from dave_models.datasets.yolo import read_lines
from dave_models.errors import DaveError

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(folder: Path, labels: Sequence[Path], split: Split) -> list[Annotations]:
    listed: dict[str, list[str]] = defaultdict(list)
    for part in ("train", "val", "test"):
        for file in folder.rglob(f"ImageSets/Main/{part}.txt"):
            listed[part] += [line for line in read_lines(file) if line]
    if listed and split != "all":
        stems = set(choose(listed, split, folder))
        labels = [label for label in labels if label.stem in stems]
    else:
        labels = files_of_split(labels, folder, split)
    pictures = defaultdict(list)
    for file in files_in(folder, PICTURE_SUFFIXES):
        if not file.parent.name.startswith("Segmentation"):
            pictures[file.stem].append(file)
    return [_read(label, pictures) for label in labels]


def _read(label: Path, pictures: dict[str, list[Path]]) -> Annotations:
    try:
        root = ElementTree.parse(label).getroot()
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>")
        objects = root.findall("object")
        edges = [[float(each.findtext(f"bndbox/{edge}", "")) for edge in _EDGES] for each in objects]
    except (ElementTree.ParseError, ValueError) as error:
        raise DaveError(f"{label} is not Pascal VOC, with {', '.join(_EDGES)} for each object: {error}") from None
    # The name inside is the second choice: renaming files leaves it stale.
    if not (files := pictures[label.stem] or pictures[Path(root.findtext("filename", "").strip()).stem]):
        raise DaveError(f"{label} has no picture of its name; give the folder that holds both labels and pictures")
    file = max(files, key=lambda each: len(os.path.commonpath([each, label])))
    return Annotations(
        file.stem,
        file,
        *picture_size(file),
        camera=file.parent.name,
        boxes=(np.reshape(edges, (-1, 4)) - (1, 1, 0, 0)).clip(0),  # VOC counts pixels from 1, both ends included.
        names=[each.findtext("name", "").strip() for each in objects],
        crowd=np.array([each.findtext("difficult", "").strip().lower() in ("1", "true") for each in objects], bool),
    )
