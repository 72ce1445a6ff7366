"""CompCars as it is published: `data/` holds the web photos, and `sv_data/` the surveillance crops."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from dave_models.datasets.crops import Crop
from dave_models.datasets.scenes import Scene
from dave_models.errors import DaveError
from dave_models.labels import POSES

_TYPES = (
    *("mpv", "suv", "sedan", "hatchback", "van", "fastback", "estate", "pickup"),
    *("convertible", "coupe", "crossover", "convertible"),
)
"""In the order of car_type.mat. Its minibus is our van, and its sports car our coupe."""
_COLORS = ("black", "white", "red", "yellow", "blue", "green", "purple", "brown", "golden", "gray")


def find_compcars(folder: Path) -> Path | None:
    """The web photos' folder. Unpacking often nests it in one of the same name."""
    places = (folder, folder / "data", folder / "data" / "data")
    return next((place for place in places if (place / "misc" / "attributes.txt").is_file()), None)


def read_compcars(web: Path) -> list[Crop]:
    """The photos that have a box and a type, as the paper chose them, and the surveillance crops that lie beside."""
    try:
        rows = [line.split() for line in (web / "misc" / "attributes.txt").read_text().splitlines()[1:]]
        types = {row[0]: _TYPES[int(row[5]) - 1] for row in rows if row and int(row[5])}
        names = loadmat(web / "misc" / "make_model_name.mat", squeeze_me=True)
        crops = list(_photos(web, types, names["make_names"], names["model_names"]))
        for colors in (
            each for root in (web.parent, web.parent.parent) for each in root.glob("sv_data/**/color_list.mat")
        ):
            return crops + list(_surveillance(colors.parent, types))
    except (ValueError, IndexError, KeyError, MatReadError) as error:
        raise DaveError(f"{web} is not CompCars as published ({error!r})") from None
    return crops


def _photos(web: Path, types: dict[str, str], makes: list[str], models: list[str]) -> Iterator[Crop]:
    for file in sorted((web / "image").glob("*/*/*/*.jpg")):
        place = file.relative_to(web / "image")
        make, model, *_ = place.parts
        if model in types:
            viewpoint, _, *edges = map(int, (web / "label" / place).with_suffix(".txt").read_text().split())
            labels = {"type": types[model], "make": makes[int(make) - 1], "model": models[int(model) - 1]}
            labels |= {"pose": POSES[viewpoint - 1]} if viewpoint > 0 else {}
            box = np.array(edges, np.float32) - (1, 1, 0, 0)  # It counts pixels from 1, both ends included.
            if (box[2:] > box[:2]).all():
                yield Crop(
                    Scene(file, "compcars"), "compcars", box, {name: (str(value),) for name, value in labels.items()}
                )


def _surveillance(folder: Path, types: dict[str, str]) -> Iterator[Crop]:
    models = loadmat(folder / "sv_make_model_name.mat", squeeze_me=True)["sv_make_model_name"]
    for name, color in loadmat(folder / "color_list.mat", squeeze_me=True)["color_list"]:
        if (file := folder / "image" / name).is_file():  # The list names some pictures that were not published.
            make, model, web_model = models[int(file.parent.name) - 1]
            labels = {"pose": "front", "make": make, "model": model, "type": types.get(str(int(web_model)))}
            labels["color"] = _COLORS[int(color)] if color >= 0 else None
            yield Crop(Scene(file, "compcars"), "compcars", labels={key: (str(x),) for key, x in labels.items() if x})
