"""Vehicles with one or more views each, and how another camera might have seen them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from dave_models.aln.classifier import load_classifier
from dave_models.arrays import Pixels
from dave_models.boxes import areas
from dave_models.checkpoint import Checkpoint
from dave_models.datasets.crops import Crop
from dave_models.datasets.veri import Sighting
from dave_models.datasets.weather import degrade, log_uniform, obstruct, relight
from dave_models.pictures import read_picture
from dave_models.planes import shrink, shrink_to_fit

Kind = Literal["tracks", "look-alikes", "singles"]
ALWAYS = (0, 2**62)

_SMALLEST_PX = 34
_PLACE_PX = 24
"""Boxes of one camera that agree this closely are likely one parked vehicle, and are taken once."""
_MOST_FROM_A_PLACE, _MOST_UNTRACKED = 900, 20_000
_SURE_COLOR = 0.6
_COARSEST_PX = 36
_LONGEST_SIDE_PX = 192


@dataclass(frozen=True)
class Identity:
    """`views` are BGR crops. Those of one `place` share a background and a light, or in photos a make."""

    kind: Kind
    place: str
    views: list[Pixels]
    frames: tuple[int, int] = ALWAYS
    """When a track was in view. Another from the same place may be the same vehicle, unless they were seen at once."""


def _kept(crop: Pixels) -> Pixels:
    """A copy, which lets go of the scene."""
    return shrink_to_fit(crop, _LONGEST_SIDE_PX).copy()


def tracked(sightings: Iterable[Sighting]) -> list[Identity]:
    """A vehicle that only one camera saw is taken for a track, and any other for certain."""
    vehicles = defaultdict[int, list[Sighting]](list)
    for sighting in sorted(sightings, key=lambda each: (each.camera, each.frame)):
        vehicles[sighting.vehicle].append(sighting)
    return [
        Identity(
            "tracks",
            f"c{seen[0].camera:03}",
            [_kept(read_picture(each.file)) for each in seen],
            (seen[0].frame, seen[-1].frame) if seen[0].camera == seen[-1].camera else ALWAYS,
        )
        for seen in vehicles.values()
    ]


def untracked(crops: Sequence[Crop], aln: Checkpoint) -> list[Identity]:
    """Photos of one model in one colour stand in for one vehicle before several cameras. Any other crop is alone."""
    usable = [crop for crop in crops if crop.vehicle and areas(crop.corners) >= _SMALLEST_PX**2]
    named = [crop for crop in usable if "model" in crop.labels]
    classifier = load_classifier(aln, device="cpu", threads=1)
    colors = classifier.score([crop.cut() for crop in named])[:, classifier.config.columns["color"]]
    alike = defaultdict[tuple[str, str, int], list[Pixels]](list)
    for crop, chances in zip(named, colors, strict=True):
        if chances.max() >= _SURE_COLOR:
            alike[crop.labels.get("make", ("",))[0], crop.labels["model"][0], chances.argmax()].append(
                _kept(crop.cut())
            )
    alone = {
        crop.key if crop.box is None else (crop.scene.camera, *(crop.box // _PLACE_PX).tolist()): crop
        for crop in usable
        if "model" not in crop.labels
    }
    groups = [Identity("look-alikes" if len(each) > 1 else "singles", make, each) for (make, *_), each in alike.items()]
    return thinned(groups + [Identity("singles", crop.scene.camera, [_kept(crop.cut())]) for crop in alone.values()])


def thinned(identities: Sequence[Identity]) -> list[Identity]:
    """In a random order, and so that no large set of photos drowns the cameras."""
    taken, chosen = Counter[str](), []
    for number in np.random.default_rng(0).permutation(len(identities)):
        taken[(identity := identities[number]).place] += 1
        if taken[identity.place] <= _MOST_FROM_A_PLACE:
            chosen.append(identity)
    return chosen[:_MOST_UNTRACKED]


def as_another_camera(view: Pixels, stranger: Pixels, side: int, rng: np.random.Generator) -> Pixels:
    """A BGR square from another angle, in another light and resolution, and often amid `stranger`'s surroundings."""
    square = shrink(view, side, side)
    if rng.random() < 0.3:
        reach = np.abs(np.linspace(-1, 1, side, dtype=np.float32)) ** rng.uniform(2.5, 4)
        outside = ((reach + reach[:, None] - 0.8) * 4).clip(0, 1)
        square = cv2.blendLinear(square, shrink(stranger, side, side), 1 - outside, outside)
    corners = np.array([[0, 0], [side, 0], [side, side], [0, side]], np.float32)
    moved = side / 2 + (corners - side / 2) * rng.uniform(0.92, 1.12, 2) + rng.normal(0, 0.045 * side, (4, 2))
    slant = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    square = cv2.warpPerspective(square, slant, (side, side), borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.8:
        square = relight(square, rng, keep_color=True)
    if rng.random() < 0.4:
        square = obstruct(square, rng)
    across = max(view.shape)
    detail = log_uniform(rng, min(_COARSEST_PX, 0.7 * across), 1.6 * across)
    square = degrade(square, rng, detail=detail / side if detail < across else 1)
    return cv2.flip(square, 1) if rng.random() < 0.5 else square
