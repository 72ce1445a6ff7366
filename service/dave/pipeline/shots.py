"""The frames that a camera is adapted on: a bounded selection, as varied as it can be."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from dave.pipeline.search import wanted_scale
from dave.schema.camera import Scope
from dave_models.arrays import Floats
from dave_models.pictures import encode_jpeg
from dave_models.planes import Planes, shrink

GATHERING = "gathering frames"
MAX_SHOTS = 120
"""More would not be labelled and learnt from within the default CPU time."""
_KEPT_PX = 1280
"""Twice the pyramid's default first level, so that the teacher sees more than the FVPN does."""
_THUMBNAIL_PX = 64, 36
_SAME_LEVELS = 6
"""Thumbnails that differ by less everywhere show the same moment: noise averages out, and a vehicle does not."""
_LOOKS = 4
"""Shots are clustered into this many, such as night, sun and cloud. Brightness cannot tell those apart, as cameras set
their exposure. On five London cameras, 10 to 20 of 40 shots were still of the night after six clips by day."""


@dataclass(frozen=True, eq=False)
class Shot:
    """One to three frames, about 0.2 s apart."""

    time: float
    source_px: int
    """The long side of the camera's own pictures. The JPEGs may be smaller."""
    thumbnail: bytes
    """The first frame's luma."""
    jpegs: tuple[bytes, ...]

    @classmethod
    def of(cls, time: float, pictures: Sequence[Planes], scope: Scope) -> Self:
        first = pictures[0]
        source_px = max(first.width, first.height)
        kept_px = max(_KEPT_PX, round(source_px * wanted_scale(scope.min_vehicle_px or source_px)))
        jpegs = tuple(encode_jpeg(picture.to_bgr(longest_side_px=kept_px), 92) for picture in pictures)
        return cls(time, source_px, shrink(first.y, *_THUMBNAIL_PX).tobytes(), jpegs)


def _thumbnails(shots: Sequence[Shot]) -> Floats:
    return np.array([np.frombuffer(shot.thumbnail, np.uint8) for shot in shots], np.float32)


class Selection:
    """When it is full, the commonest look gives way, so that more daylight does not push out the night."""

    def __init__(self, shots: Iterable[Shot] = (), *, limit: int = MAX_SHOTS) -> None:
        self.shots, self._limit = list(shots), limit

    def offer(self, shot: Shot) -> list[Shot] | None:
        """The shots that made room for it, or None if it shows nothing new."""
        if self.shots and np.abs(_thumbnails(self.shots) - _thumbnails([shot])).max(1).min() < _SAME_LEVELS:
            return None
        self.shots.append(shot)
        return [self._drop() for _ in range(len(self.shots) - self._limit)]

    def _drop(self) -> Shot:
        """Of the commonest look, the older of the two shots that are most alike."""
        distances = pdist(_thumbnails(self.shots))
        looks = fcluster(linkage(distances, "ward"), _LOOKS, "maxclust")
        crowd = np.flatnonzero(looks == np.bincount(looks).argmax())
        within = squareform(distances)[np.ix_(crowd, crowd)]
        np.fill_diagonal(within, np.inf)
        return self.shots.pop(crowd[within.min(1).argmin()])
