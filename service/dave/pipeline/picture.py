"""One picture to its vehicles, as the paper does it: propose, then verify and describe each box."""

from os import PathLike
from pathlib import Path

from dave.pipeline.fusion import VERIFIED, appearance
from dave.pipeline.models import Models, version_of
from dave.pipeline.observations import score
from dave.schema.event import AnnotatedPicture, Sighting
from dave.schema.geometry import as_box
from dave.tracking.tracker import START_SCORE
from dave_models.arrays import Pixels
from dave_models.pictures import PictureError, read_picture
from dave_models.planes import Planes


def annotate_picture(picture: str | PathLike[str] | Pixels, *, models: Models | None = None) -> AnnotatedPicture:
    """The verified vehicles in a picture file, or in a uint8 BGR array of (height, width, 3)."""
    if isinstance(picture, str | PathLike):
        picture = read_picture(Path(picture))
    elif picture.dtype != "uint8" or picture.shape[2:] != (3,) or not picture.size:
        raise PictureError(f"expected a uint8 BGR array of (height, width, 3), got {picture.dtype} {picture.shape}")
    models, planes = models or Models(), Planes.from_bgr(picture)
    boxes = models.detector.detect(planes, min_score=START_SCORE).boxes
    scores = score(models, [planes.cropped(box).to_bgr() for box in boxes], [planes.is_monochrome()] * len(boxes))
    vehicles = [
        Sighting(**dict(appearance(each)), box=as_box(box))
        for box, each in zip(boxes, scores, strict=True)
        if each.vehicle >= VERIFIED
    ]
    version = version_of(models.fvpn.version, models.aln.version)
    return AnnotatedPicture(width=planes.width, height=planes.height, models=version, vehicles=vehicles)
