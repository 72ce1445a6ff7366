"""CPU time per frame of the whole service over RTSP, beside the peer and bare decoding in the same run.

    python -m benchmarks.speed CLIP [--rounds 3] [--sweep CHART.png]

CLIP is busy 1080p footage. Nothing else should be running. The exit status says whether the targets are met.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from tests.rig.rtsp import MEDIAMTX

from benchmarks.speed import sweep
from benchmarks.speed.footage import Clip
from benchmarks.speed.load import serving
from benchmarks.speed.offline import time_annotate, time_peer

_VARIANTS = Path(__file__).parents[2] / "runs" / "footage"
_ANNOTATED_LAPS = 4


def _one_round(clip: Clip, folder: Path) -> dict[str, float]:
    (config := folder / "camera.yml").write_text(json.dumps(sweep.WHOLE_FVPN))
    longer = clip.repeated(_ANNOTATED_LAPS, folder / "longer.mp4")
    annotate = time_annotate(longer.path, tracks := folder / "tracks.txt", "--config", config)
    theirs = time_peer(clip.path, tracks)
    figures = {
        "peer": theirs["cpu_ms_per_frame"],
        **{f"  {step}": ms for step, ms in theirs["steps_ms"].items()},
        "bare decoding": clip.decoding_ms(),
        "dave annotate": 1000 * annotate / longer.frames,
    }
    with serving(clip, **sweep.WHOLE_FVPN) as load:
        load.set_cameras(1)
        alone = load.cost()
        most = sweep.most_sustained(load, alone)
        load.set_cameras(max(1, round(0.8 * most.cameras)))
        boxes_ms, events_ms = load.latencies()
        load.set_cameras(2 * most.cameras)
        overloaded = load.cost()
    for name, cost in (("one camera", alone), ("the most cameras", most)):
        figures |= {name: cost.ms, **{f"  {kind} at {name}": ms for kind, ms in sorted(cost.processes_ms.items())}}
    return figures | {
        "cameras sustained": most.cameras * most.sustained,
        "MB for each further camera": (most.memory_mb - alone.memory_mb) / max(1, most.cameras - 1),
        "boxes' p95 ms at 80% load": boxes_ms,
        "events' p95 ms at 80% load": events_ms,
        "% dropped at twice the cameras": 100 * overloaded.dropped,
        "  between the best and worst camera": 100 * overloaded.unevenness,
    }


def headline(clip: Clip, rounds: int) -> list[str]:
    """Prints the figures, and returns the targets that are missed."""
    with tempfile.TemporaryDirectory() as folder:
        results = [_one_round(clip, Path(folder)) for _ in range(rounds)]
    median = {name: statistics.median(each.get(name, 0) for each in results) for name in results[0]}
    print(f"CPU ms a frame unless named; median of {rounds} rounds; the whole FVPN on every frame")
    print(*(f"{name:40} {value:7.2f}" for name, value in median.items()), sep="\n")
    limits = {
        **{f"{name} / peer": (median[name] / median["peer"], 0.25) for name in ("one camera", "the most cameras")},
        "dave annotate / peer": (median["dave annotate"] / median["peer"], 0.25),
        "the most cameras / one camera": (median["the most cameras"] / median["one camera"], 1.15),
        "MB for each further camera": (median["MB for each further camera"], 100),
        "boxes' p95 ms": (median["boxes' p95 ms at 80% load"], 100),
        "events' p95 ms": (median["events' p95 ms at 80% load"], 250),
    }
    print(*(f"{name:40} {value:7.2f}, target {limit}" for name, (value, limit) in limits.items()), sep="\n", flush=True)
    return [name for name, (value, limit) in limits.items() if not value <= limit]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves only the sweep")
    parser.add_argument("--sweep", type=Path, metavar="CHART", help="also other sizes, codecs and traffic")
    options = parser.parse_args()
    if not MEDIAMTX:
        sys.exit("needs mediamtx on the PATH; conda-forge has it")
    clip = Clip.at(options.clip)
    missed = headline(clip, options.rounds) if options.rounds else []
    if options.sweep:
        print(sweep.HEADING)
        rows = []
        for kind in sweep.KINDS:
            rows += (measured := sweep.measure(kind, clip, _VARIANTS))
            print(*measured, sep="\n", flush=True)
        sweep.chart(rows).savefig(options.sweep, dpi=90)
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
