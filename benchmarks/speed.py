"""CPU time per frame: the whole service over RTSP, and `dave annotate`, beside the peer in the same run.

    python -m benchmarks.speed CLIP [--seconds 30] [--rounds 3]

Nothing else should be running. The exit status says whether the target is met.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from tests.rig.rtsp import MEDIAMTX, RtspServer
from tests.rig.service import RunningService, dave

TARGET_SHARE = 0.5
_ROOT = Path(__file__).parents[1]
_PEER_PYTHON, _PEER_MODEL = _ROOT / ".venv-peer" / "bin" / "python", _ROOT / ".venv-peer" / "yolo11n"
_WARM_UP_SECONDS = 4


def _cpu_seconds(service: RunningService) -> Counter[str]:
    return Counter(
        {" ".join(each.cmdline()).split(" unix")[0].strip(): sum(each.cpu_times()[:2]) for each in service.processes()}
    )


def time_service(clip: Path, seconds: float) -> tuple[dict[str, float], float]:
    """Each process's CPU ms per analysed frame, and the frames dropped. A client follows the events throughout."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(RtspServer(Path(folder))) as rtsp,
        rtsp.camera(clip, "public/road"),
        RunningService(Path(folder) / "data", "--device", "cpu") as service,
        service.socket("/v1/events") as events,
    ):

        def reading() -> tuple[float, float, Counter[str]]:
            """Metrics are posted once a second, so the CPU times are read just as they change."""
            stale = service.get("/v1/cameras/road")["last_frame_time"]
            while service.get("/v1/cameras/road")["last_frame_time"] == stale:
                time.sleep(0.04)
            cpu = _cpu_seconds(service)
            return service.metric("dave_frames_analysed_total"), service.metric("dave_frames_dropped_total"), cpu

        service.add("road", rtsp.url("public/road"))
        service.camera("road", "online")
        time.sleep(_WARM_UP_SECONDS)
        first, until = reading(), time.monotonic() + seconds
        with suppress(TimeoutError):
            while (left := until - time.monotonic()) > 0:
                events.recv(left)
        last = reading()
    frames = last[0] - first[0]
    return {name: 1000 * (spent - first[2][name]) / frames for name, spent in last[2].items()}, last[1] - first[1]


def time_annotate(clip: Path, tracks: Path) -> float:
    """CPU seconds of the whole command, start-up included."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    dave("annotate", clip, "--tracks", tracks, "--threads", 1, "--device", "cpu").check_returncode()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def peer(script: str, *arguments: object) -> str:
    command = [_PEER_PYTHON, _ROOT / "benchmarks" / "peer" / script, _PEER_MODEL, *arguments]
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not MEDIAMTX:
        sys.exit("needs mediamtx on the PATH; conda-forge has it")
    if not _PEER_MODEL.exists():
        peer("export.py", "--video", options.clip)
    rounds, dropped = [], 0.0
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(options.rounds):
            annotate = time_annotate(options.clip, tracks := Path(folder) / "tracks.txt")
            theirs = json.loads(peer("run.py", options.clip, "--boxes", tracks))
            processes, lost = time_service(options.clip, options.seconds)
            dropped += lost
            rounds.append(
                {
                    "peer": theirs["cpu_ms_per_frame"],
                    **{f"  {step}": ms for step, ms in theirs["steps_ms"].items()},
                    "service": sum(processes.values()),
                    **{f"  {name}": ms for name, ms in processes.items()},
                    "dave annotate, with its start-up": 1000 * annotate / theirs["frames"],
                }
            )
    median = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    print(
        f"CPU ms a frame, median of {options.rounds} rounds, on {os.cpu_count()} cores; peer in {theirs['precision']}"
    )
    for name, ms in median.items():
        print(f"{name:36} {ms:6.2f} {'#' * round(60 * ms / median['peer'])}")
    share = median["service"] / median["peer"]
    print(f"The service takes {share:.2f} of the peer's time ({1 / share:.1f}x), and dropped {dropped:.0f} frames.")
    sys.exit(0 if share <= TARGET_SHARE and not dropped else f"The target is {TARGET_SHARE}, with no frame dropped.")


if __name__ == "__main__":
    main()
