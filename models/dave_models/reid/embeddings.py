"""Unit vectors that lie close together for vehicles that look alike. Their dot product is the similarity."""

from functools import cache

import numpy as np

from dave_models.arrays import Floats

WIDTH = 128
"""Of every ALN's embedding."""


def unit(vectors: Floats) -> Floats:
    """Rows of zeros stay so."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled.astype(np.float32, copy=False)


def pool(embeddings: Floats, qualities: Floats | None = None) -> Floats:
    """One vehicle's embedding (`WIDTH`,) from those of its crops (n, `WIDTH`): the direction of their weighted sum."""
    return unit(embeddings.sum(0) if qualities is None else np.maximum(qualities, 1e-6) @ embeddings)


@cache
def _directions(width: int) -> Floats:
    """NumPy promises that `RandomState` never changes, which stored embeddings rely on."""
    return np.random.RandomState(0).standard_normal((width, WIDTH)).astype(np.float32)


def sketch(features: Floats) -> Floats:
    """Embeddings for an ALN that has learnt none: a random projection, which keeps its pooled features' angles."""
    return unit((features - features.mean(1, keepdims=True)) @ _directions(features.shape[1]))
