"""The video files among the paths that a user named."""

import re
from collections.abc import Iterable
from pathlib import Path

from dave_models.errors import DaveError

_SUFFIXES = re.compile(
    r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|m?ts|m2ts|mpe?g|ps|flv|asf|wmv|ogv|mxf|dv|dav|h?26[45]|hevc|mjpe?g)", re.I
)


def _by_number(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), str(path).lower())


def find_videos(paths: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Each video once, and the folders' other files. The order is as given, but part2 comes before part10."""
    videos: dict[Path, Path] = {}
    others = []
    for path in paths:
        if not path.exists():
            raise DaveError(f"{path}: no such file or folder")
        if not path.is_dir():
            videos.setdefault(path.resolve(), path)
        for file in sorted(path.rglob("*"), key=_by_number):
            if file.is_dir() or any(part.startswith(".") for part in file.relative_to(path).parts):
                continue
            if _SUFFIXES.fullmatch(file.suffix):
                videos.setdefault(file.resolve(), file)
            else:
                others.append(file)
    series: dict[str, list[Path]] = {}
    for video in videos.values():
        series.setdefault(re.sub(r"[0-9]+", "", str(video.with_suffix(""))).lower(), []).append(video)
    return [video for each in series.values() for video in sorted(each, key=_by_number)], others
