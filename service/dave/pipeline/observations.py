"""Step two: candidates to observations. It holds no state, and passes everything on, rejected or not."""

from collections.abc import Sequence

from dave.pipeline.models import Models
from dave.schema.entries import Candidate, Entry, Observation, Scores
from dave_models.arrays import Pixels
from dave_models.pictures import decode_jpeg

_MONOCHROME_TRUST = 0.1
"""Without colour the ALN still guesses black, gray or white. Its ranking is kept, but not its confidence."""


def score(models: Models, crops: Sequence[Pixels], monochrome: Sequence[bool]) -> list[Scores]:
    config, found = models.classifier.config, []
    for row, gray in zip(models.classifier.score(crops).astype(float), monochrome, strict=True):
        if gray:
            colors = row[config.columns["color"]]
            colors[:] = _MONOCHROME_TRUST * colors + (1 - _MONOCHROME_TRUST) / len(colors)
        attributes = {
            attribute: dict(zip(config.labels[attribute], row[columns].round(4).tolist(), strict=True))
            for attribute, columns in config.columns.items()
        }
        found.append(Scores(vehicle=round(row[0], 4), attributes=attributes))
    return found


def observe(models: Models, entries: Sequence[Entry]) -> list[Observation]:
    """All the entries' crops go through the ALN as one batch."""
    crops = [entry.crops if isinstance(entry, Candidate) else [] for entry in entries]
    batch = [crop for each in crops for crop in each]
    scores = iter(score(models, [decode_jpeg(crop.jpeg) for crop in batch], [crop.monochrome for crop in batch]))
    return [
        Observation(entry=entry, scores=[next(scores) for _ in each], aln=models.aln.version)
        for entry, each in zip(entries, crops, strict=True)
    ]
