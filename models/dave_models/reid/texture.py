"""BOW-SIFT: a crop as the TF-IDF histogram of its RootSIFT descriptors, over a vocabulary tree."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from dave_models.arrays import Floats, Pixels
from dave_models.errors import DaveError
from dave_models.reid.embeddings import unit
from dave_models.reid.words import k_means, normalised, rooted

_BRANCHES, _DEPTH = 10, 4
WORDS: int = _BRANCHES**_DEPTH


def _descriptors(crop: Pixels) -> Floats:
    found = cv2.SIFT.create().detectAndCompute(normalised(crop), None)[1]
    return rooted(np.zeros((0, 128)) if found is None else np.asarray(found, np.float32))


def _nearest(centres: Floats, descriptors: Floats) -> NDArray[np.intp]:
    """`centres` are (branches, 128), or one such set for each descriptor."""
    return np.asarray(((centres - descriptors[:, None]) ** 2).sum(2).argmin(1))


def _words(tree: Floats, descriptors: Floats) -> NDArray[np.intp]:
    nodes = np.zeros(len(descriptors), np.intp)
    for _ in range(_DEPTH):
        nodes = nodes * _BRANCHES + 1 + _nearest(tree[nodes], descriptors)
    return nodes - len(tree)


@dataclass(frozen=True)
class BowSift:
    tree: Floats
    """The centres of each inner node's children. Those of node n are the nodes from 10 n + 1; leaves are the words."""
    idf: Floats

    @classmethod
    def fit(cls, crops: Iterable[Pixels]) -> Self:
        """By hierarchical k-means."""
        pictures = [_descriptors(crop) for crop in crops]
        if not len(descriptors := np.concatenate(pictures)):
            raise DaveError("SIFT finds no keypoint in any training picture")
        tree, members = np.empty(((WORDS - 1) // (_BRANCHES - 1), _BRANCHES, 128), np.float32), {0: descriptors}
        for node in range(len(tree)):
            tree[node] = k_means(points := members.pop(node), _BRANCHES)
            branches = cv2.batchDistance(points, tree[node], -1, normType=cv2.NORM_L2, K=1)[1][:, 0]
            for branch, centre in enumerate(tree[node]):
                own = points[branches == branch]
                members[node * _BRANCHES + 1 + branch] = own if len(own) else centre[None]
        holders = np.bincount(np.concatenate([np.unique(_words(tree, each)) for each in pictures]), minlength=WORDS)
        return cls(tree, np.log((len(pictures) + 1) / holders.clip(1)).astype(np.float32))

    def __call__(self, crop: Pixels) -> Floats:
        """(`WORDS`,) of unit length, or zeros for a crop with no keypoint."""
        return unit(np.bincount(_words(self.tree, _descriptors(crop)), minlength=WORDS) * self.idf)
