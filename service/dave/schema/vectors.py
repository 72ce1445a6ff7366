"""Embeddings as they are queued and stored."""

from collections.abc import Sequence

import numpy as np

from dave_models.arrays import Floats
from dave_models.reid.embeddings import WIDTH

HALF = np.dtype("<f2")


def pack(vector: Floats) -> bytes:
    return vector.astype(HALF).tobytes()


def unpack(packed: Sequence[bytes]) -> Floats:
    """Float32 (n, `WIDTH`)."""
    return np.frombuffer(b"".join(packed), HALF).reshape(-1, WIDTH).astype(np.float32)
