"""The peer pipeline and `dave annotate`, each reading a file on one thread."""

import json
import resource
import subprocess
from pathlib import Path

from tests.rig.service import dave

_ROOT = Path(__file__).parents[2]
_PEER_PYTHON, _PEER_MODEL = _ROOT / ".venv-peer" / "bin" / "python", _ROOT / ".venv-peer" / "yolo11n"


def time_annotate(clip: Path, tracks: Path, *options: object) -> float:
    """CPU seconds of the whole command, start-up included."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    dave("annotate", clip, "--tracks", tracks, "--threads", 1, "--device", "cpu", *options).check_returncode()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def peer(script: str, *arguments: object) -> str:
    command = [_PEER_PYTHON, _ROOT / "benchmarks" / "peer" / script, _PEER_MODEL, *arguments]
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def time_peer(clip: Path, tracks: Path, *options: object) -> dict:
    """Its tracker is fed `tracks`."""
    if not _PEER_MODEL.exists():
        peer("export.py", "--video", clip)
    return json.loads(peer("run.py", clip, "--boxes", tracks, *options))
