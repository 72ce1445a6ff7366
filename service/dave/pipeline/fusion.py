"""One answer for a vehicle from the scores of its crops."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from dave.schema.dossier import Evidence
from dave.schema.entries import Scores
from dave.schema.event import Appearance, Attribute
from dave.schema.vectors import pack, unpack
from dave_models.labels import UNKNOWN, category_of
from dave_models.reid.embeddings import pool

VERIFIED = 0.5
_TRAVELLING_ODDS = 7.5
"""One of the ALN's training crops in five is no vehicle, but one of the FVPN's sure boxes in thirty. Only what has
travelled gets the benefit of that: the boxes that are false are signs and markings, which stay where they are."""
MIN_CONFIDENCE = {"pose": 0.8, "color": 0.7, "type": 0.8, "category": 0.7}
"""On training cameras' crops that were set aside, 95% of the answers from here up are right; type levels off at 94%."""
_GOOD_VIEW = 0.4
"""Pose comes from the newest crop that has this share of the best one's quality."""


def _answer(chances: dict[str, float], min_confidence: float) -> Attribute:
    value, chance = max(chances.items(), key=itemgetter(1))
    return Attribute(value=value if chance >= min_confidence else UNKNOWN, confidence=round(min(chance, 1), 3))


def appearance(scores: Scores, min_confidence: float | None = None) -> Appearance:
    """`min_confidence` replaces every attribute's own threshold."""
    categories: dict[str, float] = defaultdict(float)
    for vehicle_type, chance in scores.attributes["type"].items():
        categories[category_of(vehicle_type)] += chance
    chances = {**scores.attributes, "category": categories}
    answers = {
        attribute: _answer(chances[attribute], threshold if min_confidence is None else min_confidence)
        for attribute, threshold in MIN_CONFIDENCE.items()
    }
    return Appearance(confidence=round(scores.vehicle, 3), **answers)


def fuse(evidence: Sequence[Evidence], *, travelled: bool = False) -> Scores:
    """A mean weighted by quality. Pose is not fused, as it changes when a vehicle turns."""
    weights = [each.quality + 1e-6 for each in evidence]
    vehicle = sum(weight * each.scores.vehicle for weight, each in zip(weights, evidence, strict=True)) / sum(weights)
    if travelled:
        vehicle = _TRAVELLING_ODDS * vehicle / (_TRAVELLING_ODDS * vehicle + 1 - vehicle)
    weights = [each.worth for each in evidence]
    attributes: dict[str, dict[str, float]] = {"color": defaultdict(float), "type": defaultdict(float)}
    total, good = sum(weights), _GOOD_VIEW * max(weights)
    for weight, each in zip(weights, evidence, strict=True):
        for attribute, chances in attributes.items():
            for value, chance in each.scores.attributes[attribute].items():
                chances[value] += chance * weight / total
    views = [each for weight, each in zip(weights, evidence, strict=True) if weight >= good]
    return Scores(vehicle=vehicle, attributes={**attributes, "pose": views[-1].scores.attributes["pose"]})


def pooled(evidence: Sequence[Evidence]) -> bytes | None:
    """One embedding from those that the newest crop's ALN made, as they do not compare with another's."""
    own = [(each.scores.embedding, each.worth) for each in evidence if each.aln == evidence[-1].aln]
    vectors = [vector for vector, _ in own if vector]
    return pack(pool(unpack(vectors), np.array([worth for vector, worth in own if vector]))) if vectors else None
