"""Step two: candidates to observations. It holds no state, and passes everything on, rejected or not."""

from collections.abc import Sequence

from dave.pipeline.models import Models
from dave.schema.entries import Candidate, Entry, Observation, Scores
from dave.schema.vectors import pack
from dave_models.arrays import Pixels
from dave_models.pictures import decode_jpeg, encode_jpeg
from dave_models.planes import shrink_to_fit

_MONOCHROME_TRUST = 0.1
"""Without colour the ALN still guesses black, gray or white. Its ranking is kept, but not its confidence."""
_STORED_PX, _STORED_BYTES = 160, 5000
"""Three such crops leave half of a vehicle's 30 kB for its events, path and embedding."""
_STORED_QUALITIES = 85, 70, 50


def score(models: Models, crops: Sequence[Pixels], monochrome: Sequence[bool]) -> list[Scores]:
    config, described, found = models.classifier.config, models.classifier.describe(crops), []
    for row, embedding, gray in zip(described.scores.astype(float), described.embeddings, monochrome, strict=True):
        if gray:
            colors = row[config.columns["color"]]
            colors[:] = _MONOCHROME_TRUST * colors + (1 - _MONOCHROME_TRUST) / len(colors)
        attributes = {
            attribute: dict(zip(config.labels[attribute], row[columns].round(4).tolist(), strict=True))
            for attribute, columns in config.columns.items()
        }
        found.append(Scores(vehicle=round(row[0], 4), attributes=attributes, embedding=pack(embedding)))
    return found


def thumbnail(crop: Pixels) -> bytes:
    """The JPEG that is stored."""
    small = shrink_to_fit(crop, _STORED_PX)
    for quality in _STORED_QUALITIES:
        if len(jpeg := encode_jpeg(small, quality)) <= _STORED_BYTES:
            break
    return jpeg


def observe(models: Models, entries: Sequence[Entry]) -> list[Observation]:
    """All the entries' crops go through the ALN as one batch. Those that are large go on as thumbnails."""
    crops = [entry.crops if isinstance(entry, Candidate) else [] for entry in entries]
    batch = [crop for each in crops for crop in each]
    pictures = [decode_jpeg(crop.jpeg) for crop in batch]
    scores = iter(score(models, pictures, [crop.monochrome for crop in batch]))
    for crop, picture in zip(batch, pictures, strict=True):
        if len(crop.jpeg) > _STORED_BYTES:
            crop.jpeg = thumbnail(picture)
    return [
        Observation(entry=entry, scores=[next(scores) for _ in each], aln=models.aln.version)
        for entry, each in zip(entries, crops, strict=True)
    ]
