"""VeRi-776's layout: three folders of crops, named like `0002_c003_00084280_0.jpg` for vehicle, camera and frame."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dave_models.datasets.annotations import PICTURE_SUFFIXES, files_in
from dave_models.errors import DaveError

Part = Literal["train", "query", "test"]
_NAME = re.compile(r"(\d+)_c(\d+)(?:_(\d+))?(?:[_ ].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Sighting:
    file: Path
    vehicle: int
    camera: int
    frame: int


def sighting_path(folder: Path, part: Part, vehicle: int, camera: int, frame: int) -> Path:
    return folder / f"image_{part}" / f"{vehicle:04}_c{camera:03}_{frame:08}_0.jpg"


def read_sightings(folder: Path, part: Part) -> list[Sighting]:
    """`folder` holds `image_train`, `image_query` and `image_test`, or one folder that does, as its archive unpacks."""
    name = f"image_{part}"
    places = [folder / name] if (folder / name).is_dir() else list(folder.glob(f"[!_.]*/{name}"))
    if len(places) != 1:
        raise DaveError(f"{folder} has no folder {name}; expected VeRi-776's layout")
    sightings = []
    for file in files_in(places[0], PICTURE_SUFFIXES):
        if not (found := _NAME.fullmatch(file.stem)):
            raise DaveError(f"{file} is not named for its vehicle, camera and frame, like 0002_c003_00084280_0.jpg")
        sightings.append(Sighting(file, *map(int, found.groups("0"))))
    if not sightings:
        raise DaveError(f"{places[0]} holds no pictures")
    return sightings
