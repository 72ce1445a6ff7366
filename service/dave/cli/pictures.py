"""`dave detect` and `dave classify`."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dave.cli.options import DeviceOption, ModelsOption, ThreadsOption, load_models
from dave.cli.outputs import check_outputs, replacing
from dave.cli.terminal import notice, track
from dave_models.errors import DaveError
from dave_models.labels import ATTRIBUTES

if TYPE_CHECKING:
    from dave.pipeline.models import Models
    from dave.schema.event import Appearance
    from dave_models.arrays import Pixels

MinScoreOption = Annotated[
    float, typer.Option(min=0.001, max=1, help="Low, as scoring by AP wants. 0.5 suits looking.")
]
MinConfidenceOption = Annotated[
    float | None, typer.Option(min=0, max=1, help="Below this an answer is `unknown`. 0 gives the best guess.")
]
MIN_SCORE = 0.05
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _pictures_in(inputs: list[Path]) -> list[Path]:
    from dave_models.datasets.annotations import PICTURE_SUFFIXES, files_in

    files = []
    for path in inputs:
        if not path.is_dir():
            files.append(path)
        elif found := files_in(path, PICTURE_SUFFIXES):
            files += found
        else:
            raise DaveError(f"{path} holds no pictures")
    return files


class _Reader:
    """Goes on past a picture that cannot be read. It is named, and the command fails once the others are done."""

    def __init__(self, files: list[Path], description: str) -> None:
        self._files, self._description, self._failures = files, description, 0

    def __iter__(self) -> Iterator[tuple[int, "Pixels"]]:
        from dave_models.pictures import PictureError, read_picture

        for index, file in enumerate(track(self._files, self._description)):
            try:
                yield index, read_picture(file)
            except PictureError as error:
                self._failures += 1
                notice(f"error: {error}")
        if self._files and self._failures == len(self._files):
            raise typer.Exit(1)

    def conclude(self, output: Path) -> None:
        notice(f"Wrote {output}: {len(self._files) - self._failures} of {len(self._files)} pictures.")
        raise typer.Exit(1 if self._failures else 0)


def detect(
    inputs: Annotated[
        list[Path], typer.Argument(help="Pictures, folders, or one COCO file, whose image ids are kept.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="COCO results: boxes in pixels, with scores.")],
    min_score: MinScoreOption = MIN_SCORE,
    models: ModelsOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Find vehicles in pictures with the FVPN, at the service's settings."""
    from dave_models.boxes import to_pixels
    from dave_models.datasets.coco import read_coco
    from dave_models.planes import Planes

    images: list[tuple[Any, Path]]
    if len(inputs) == 1 and inputs[0].suffix.lower() == ".json":
        images = [(image["id"], file) for image, file, _ in read_coco(inputs[0])]
    else:
        images = list(enumerate(_pictures_in(inputs), 1))
    files = [file for _, file in images]
    check_outputs([output], [*inputs, *files])
    detector, reader, results = load_models(models, device, threads).detector, _Reader(files, "Detecting"), []
    with replacing(output) as partial:
        for index, picture in reader:
            planes, (image_id, file) = Planes.from_bgr(picture), images[index]
            found = detector.detect(planes, min_score=min_score)
            boxes = to_pixels(found.boxes, planes.width, planes.height).astype(float)
            boxes[:, 2:] -= boxes[:, :2]
            results += [
                {"image_id": image_id, "file_name": str(file), "category_id": 1, "bbox": box, "score": round(score, 4)}
                for box, score in zip(boxes.round(2).tolist(), found.scores.tolist(), strict=True)
            ]
        partial.write_text(json.dumps(results))
    reader.conclude(output)


def describe(networks: "Models", crop: "Pixels", min_confidences: list[float | None]) -> list["Appearance"]:
    """The ALN's answers for one crop at each threshold. None stands for the service's."""
    from dave.pipeline.fusion import appearance
    from dave.pipeline.observations import score
    from dave_models.planes import Planes

    (scores,) = score(networks, [crop], [Planes.from_bgr(crop).is_monochrome()])
    return [appearance(scores) if each is None else appearance(scores, each) for each in min_confidences]


def classify(
    inputs: Annotated[list[Path], typer.Argument(help="Pictures of one vehicle each, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="CSV: file, the attributes, then their confidences.")],
    min_confidence: MinConfidenceOption = None,
    models: ModelsOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Name the pose, colour and type of vehicle crops with the ALN."""
    files = _pictures_in(inputs)
    check_outputs([output], files)
    networks, reader = load_models(models, device, threads), _Reader(files, "Classifying")
    with replacing(output) as partial, partial.open("w", newline="", encoding="utf-8", errors="replace") as file:
        table = csv.writer(file)
        table.writerow(["file", *ATTRIBUTES, *(f"{name}_confidence" for name in (*ATTRIBUTES, "vehicle"))])
        for index, picture in reader:
            (found,) = describe(networks, picture, [min_confidence])
            answers, name = [getattr(found, attribute) for attribute in ATTRIBUTES], str(files[index])
            name = f"./{name}" if name.startswith(_FORMULA_STARTS) else name  # The same file, but no formula.
            table.writerow([name, *(a.value for a in answers), *(a.confidence for a in answers), found.confidence])
    reader.conclude(output)
