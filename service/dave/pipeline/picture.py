"""One picture to its vehicles, as the paper does it: propose, then verify and describe each box."""

from os import PathLike
from pathlib import Path

import numpy as np

from dave.pipeline.fusion import VERIFIED, appearance
from dave.pipeline.models import Models, version_of
from dave.pipeline.observations import score
from dave.schema.event import AnnotatedPicture, Sighting
from dave.schema.geometry import Box, as_box
from dave.schema.search import Subject
from dave.schema.vectors import unpack
from dave.tracking.border import is_whole
from dave.tracking.tracker import START_SCORE
from dave_models.arrays import Floats, Pixels
from dave_models.boxes import areas, iou
from dave_models.pictures import PictureError, read_picture
from dave_models.planes import Planes

_WHOLE: Box = (0, 0, 1, 1)
_SURELY_ONE = 0.9
"""Taken whole, 79 of 80 training crops scored over this as a vehicle, and none of 180 views of streets."""
_CROP_PX = 256
"""A picture no larger is no scene, and needs only what any crop needs to pass for a vehicle."""
_FRAMED = 0.1, 0.7
"""A box with such a share of the picture is the vehicle in a photo. Outside it, it is a neighbour or adds nothing."""


def _sightings(planes: Planes, models: Models) -> list[Sighting]:
    boxes = models.detector.detect(planes, min_score=START_SCORE).boxes
    scores = score(models, [planes.cropped(box).to_bgr() for box in boxes], [planes.is_monochrome()] * len(boxes))
    return [
        Sighting(**dict(appearance(each)), box=as_box(box))
        for box, each in zip(boxes, scores, strict=True)
        if each.vehicle >= VERIFIED
    ]


def annotate_picture(picture: str | PathLike[str] | Pixels, *, models: Models | None = None) -> AnnotatedPicture:
    """The verified vehicles in a picture file, or in a uint8 BGR array of (height, width, 3)."""
    if isinstance(picture, str | PathLike):
        picture = read_picture(Path(picture))
    elif picture.dtype != "uint8" or picture.shape[2:] != (3,) or not picture.size:
        raise PictureError(f"expected a uint8 BGR array of (height, width, 3), got {picture.dtype} {picture.shape}")
    models, planes = models or Models(), Planes.from_bgr(picture)
    version = version_of(models.fvpn.version, models.aln.version)
    return AnnotatedPicture(
        width=planes.width, height=planes.height, models=version, vehicles=_sightings(planes, models)
    )


def subject_of(picture: Pixels, models: Models, box: Box | None = None) -> tuple[Subject, Floats]:
    """The vehicle to search for and its embedding: that in `box`, the picture itself, or the largest in a scene."""
    planes = Planes.from_bgr(picture)

    def look_at(place: Box) -> tuple[Sighting, Floats]:
        (scores,) = score(models, [planes.cropped(np.array(place)).to_bgr()], [planes.is_monochrome()])
        return Sighting(**dict(appearance(scores)), box=place), unpack([scores.embedding or b""])[0]

    found = _sightings(planes, models)
    boxes = np.array([each.box for each in found]).reshape(-1, 4)
    if not box:
        sizes = areas(boxes) * np.where(is_whole(boxes), 1, 0.35)
        small = max(picture.shape) <= _CROP_PX
        framed = len(boxes) and _FRAMED[0] <= areas(boxes).max() < _FRAMED[1]
        if not framed and look_at(_WHOLE)[0].confidence >= (VERIFIED if small and not found else _SURELY_ONE):
            found, boxes, box = [], boxes[:0], _WHOLE
        elif found:
            box = found[int(sizes.argmax())].box
        else:
            raise PictureError(
                "no vehicle was found in the picture; cut it to the vehicle, or give its box (0,0,1,1 is all of it)"
            )
    chosen, embedding = look_at(box)
    same = np.flatnonzero(iou(boxes, np.array([box]))[:, 0] > 0.9)
    index = int(same[0]) if len(same) else len(found)
    found[index : index + 1] = [chosen]
    return Subject(width=picture.shape[1], height=picture.shape[0], vehicles=found, chosen=index), embedding
