"""The job that gives vehicles the present ALN's embeddings, from their stored crops."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from dave.pipeline.learning import Report
from dave.pipeline.models import Models
from dave.schema.job import Job
from dave.schema.vectors import pack
from dave.store.database import Database
from dave.store.jobs import Jobs
from dave.store.reembedding import Reembedding
from dave_models.arrays import Pixels
from dave_models.pictures import PictureError, decode_jpeg
from dave_models.reid.embeddings import pool

_BATCH = 32


def _readable(jpegs: list[bytes]) -> list[Pixels]:
    pictures = []
    for jpeg in filter(None, jpegs):
        with suppress(PictureError):
            pictures.append(decode_jpeg(jpeg))
    return pictures


def _embedding(models: Models, crops: list[Pixels]) -> bytes | None:
    """A crop's quality was not stored. Its size is most of that."""
    if not crops:
        return None
    described, sizes = models.classifier.describe(crops), np.sqrt([crop.size for crop in crops])
    return pack(pool(described.embeddings, sizes * (described.scores[:, 0] + 1e-3)))


def embed(job: Job, _folder: Path, report: Report, *, database: Database, models: Models) -> None:
    """The newest first. Each batch is findable at once, and a job that starts again goes on where it was."""
    store = Reembedding(database, models.aln.version)
    stale, unreadable = store.stale(), 0
    for start in range(0, len(stale), _BATCH):
        report("embedding stored vehicles", start / len(stale))
        crops = store.crops(stale[start : start + _BATCH])
        store.save(vectors := {seq: _embedding(models, _readable(jpegs)) for seq, jpegs in crops.items()})
        unreadable += sum(vector is None for vector in vectors.values())
    result = {"model": models.aln.version, "vehicles": len(stale) - unreadable, "without_pictures": unreadable}
    Jobs(database).end(job.id, "done", result=result)
