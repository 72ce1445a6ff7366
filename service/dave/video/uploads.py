"""The folder of uploaded recordings. A file appears in it whole and readable, or not at all."""

import fcntl
import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count, islice
from pathlib import Path, PurePath
from tempfile import NamedTemporaryFile
from typing import IO

from dave.schema.address import masked
from dave.video.errors import SourceError
from dave.video.probe import probe
from dave.video.source import open_source
from dave_models.errors import DaveError

_PARTIAL = ".partial-"
_SPARE_BYTES = 2**30
"""An upload leaves this much free, as the database may be on the same disk."""
_STEM_BYTES, _SUFFIX_BYTES = 180, 16


class NoRoomError(DaveError):
    pass


class BadUploadError(DaveError):
    pass


def safe_name(given: str) -> str:
    """Much like the given one, but no path, hidden file or option, and short enough for any file system."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", given))[-1]
    name = PurePath(re.sub(r"[^\w .()+-]", "_", last).lstrip(" .-").rstrip(" .") or "recording")
    parts = ((name.stem, _STEM_BYTES), (name.suffix, _SUFFIX_BYTES))
    return "".join(text.encode()[:size].decode(errors="ignore") for text, size in parts).rstrip(" .")


def _check(path: str) -> None:
    try:
        probe(path)
        with open_source(path) as frames:
            if len(list(islice(frames, 2))) < 2:
                raise BadUploadError("it is a single picture, not a video")
    except SourceError as error:
        raise BadUploadError(str(error).removeprefix(f"{masked(path)}: ")) from None


class Uploads:
    def __init__(self, media: Path) -> None:
        self.folder = media / "uploads"

    def all(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("[!.]*") if path.is_file())

    def sweep(self) -> None:
        """Remove what a process that was killed had received. One that lives holds a lock, from before it writes."""
        for path in self.folder.glob(f"{_PARTIAL}*"):
            with suppress(OSError), path.open("r+b") as file:
                if path.stat().st_size:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()

    def check_room(self, size_bytes: int) -> None:
        if size_bytes + _SPARE_BYTES > (free := shutil.disk_usage(self.folder).free):
            raise NoRoomError(f"the media folder's disk has {free / 2**30:.1f} GiB free, and 1 GiB must stay so")

    @contextmanager
    def receiving(self, name: str) -> Iterator[IO[bytes]]:
        """A hidden file, which is gone afterwards unless it was kept. FFmpeg takes its suffix as a hint."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.sweep()
        with NamedTemporaryFile(prefix=_PARTIAL, suffix=PurePath(name).suffix, dir=self.folder, delete=False) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield file
            finally:
                Path(file.name).unlink(missing_ok=True)

    def keep(self, file: IO[bytes], name: str, modified: datetime | None) -> Path:
        """If it is a video. It replaces no other file: a name that is taken gets a number."""
        file.flush()
        _check(file.name)
        if modified:
            os.utime(file.name, (modified.timestamp(),) * 2)
        os.fsync(file.fileno())
        wanted = self.folder / name
        names = (wanted.with_stem(f"{wanted.stem} ({number})") for number in count(2))
        path = wanted
        while True:
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                path = next(names)
            else:
                return Path(file.name).replace(path)
