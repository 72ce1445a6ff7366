"""How far a survey has come, with every track that was open there."""

import os
import pickle
from dataclasses import dataclass
from pathlib import Path

from dave.pipeline.candidates import Spotter
from dave.pipeline.models import Models
from dave.video.frames import Frame
from dave.video.reel import Place


def workshop(key: str) -> Path:
    """A folder for unfinished work. It is the user's own, never the data folder: a pickle from others is a danger."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dave", "surveys", key)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


class _WithoutModels(pickle.Pickler):
    def persistent_id(self, obj: object) -> str | None:
        return "models" if isinstance(obj, Models) else None


@dataclass(frozen=True)
class Bookmark:
    spotter: Spotter
    place: Place
    last_number: int = -1
    last_time: float = 0
    """Of the last frame that `spotter` has seen."""
    entries: int = 0
    """How many it has given. A database with fewer has been put back from a copy, and the bookmark is ahead of it."""

    def precedes(self, frame: Frame) -> bool:
        """By both, as FFmpeg may not get the same frames out of a damaged file twice."""
        return frame.number > self.last_number and frame.time > self.last_time

    def save(self, path: Path) -> None:
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            _WithoutModels(file).dump(self)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def load_bookmark(path: Path, models: Models) -> Bookmark:
    class WithModels(pickle.Unpickler):
        def persistent_load(self, _name: str) -> Models:
            return models

    with path.open("rb") as file:
        bookmark: Bookmark = WithModels(file).load()
    return bookmark
