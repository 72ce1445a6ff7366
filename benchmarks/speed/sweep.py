"""How many cameras are sustained, for each kind of footage."""

import math
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.speed.footage import Clip, Kind, variant
from benchmarks.speed.load import Cost, Load, serving
from benchmarks.speed.offline import time_annotate, time_peer
from dave.pipeline.cores import usable_cores

MOST_CAMERAS = 64
WHOLE_FVPN = {"skip_unchanged": False}
KINDS = [
    Kind(360, every=6),
    *(Kind(height, codec) for height in (360, 720, 1080, 2160) for codec in ("h264", "hevc")),
    Kind(1080, traffic="jam"),
    Kind(1080, traffic="empty"),
]
_PEER_FRAMES = 60
_USABLE = 0.9
"""A first guess at the share of the cores that the service can have, beside the cameras' simulator."""


def most_sustained(load: Load, alone: Cost, limit: int = MOST_CAMERAS) -> Cost:
    """Each count that is tried predicts the next, until one is sustained and one more is not."""
    best, too_many, last = alone, limit + 1, alone
    while best.sustained and too_many > best.cameras * 1.1 + 1:
        guess = math.floor(_USABLE * usable_cores() * last.cameras * (1 - last.dropped) / last.cores)
        load.set_cameras(min(max(guess, math.ceil(best.cameras * 1.1)), too_many - 1 - too_many // 12))
        if (last := load.cost()).sustained:
            best = last
        else:
            too_many = last.cameras
    return best


@dataclass(frozen=True)
class Row:
    name: str
    decoding_ms: float
    peer_ms: float
    peer_cameras: float
    """As if it could use every core to the full."""
    alone: Cost
    most: Cost

    def __str__(self) -> str:
        most, further = self.most, self.most.cameras - 1
        memory = f"{(most.memory_mb - self.alone.memory_mb) / further:.0f}" if further else ""
        times = (f"{ms:.1f}" for ms in (self.decoding_ms, self.peer_ms, self.alone.ms, most.ms))
        cameras = most.cameras if most.sustained else 0
        return f"| {self.name} | {' | '.join(times)} | {cameras} | {self.peer_cameras:.1f} | {memory} |"


HEADING = "| footage | decoding | peer | one camera | at the most | most cameras | peer's | MB a camera |"


def measure(kind: Kind, clip: Clip, folder: Path) -> list[Row]:
    """With the whole FVPN on every frame. An empty road is measured with the default reuse too."""
    clip, rows = variant(clip, kind, folder), []
    if not (tracks := clip.path.with_suffix(".txt")).exists():
        time_annotate(clip.path, tracks)
    peer_ms = time_peer(clip.path, tracks, "--frames", _PEER_FRAMES)["cpu_ms_per_frame"]
    theirs = clip.decoding_ms(), peer_ms, usable_cores() * 1000 / peer_ms / clip.fps
    name = f"{kind.height}p {kind.codec}, {clip.fps:.0f} fps, {kind.traffic}"
    for suffix, fields in [("", WHOLE_FVPN), (", reusing", {})][: 1 + (kind.traffic == "empty")]:
        with serving(clip, **fields) as load:
            load.set_cameras(1)
            rows.append(Row(name + suffix, *theirs, alone := load.cost(), most_sustained(load, alone)))
    return rows


def chart(rows: list[Row]) -> Figure:
    figure = Figure(figsize=(10, 1.2 + 0.38 * len(rows)), layout="constrained")
    cost, cameras = figure.subplots(1, 2, sharey=True)
    for axes, shift, label, colour, values in (
        (cost, -0.2, "DAVE, at the most cameras", "#0072b2", [row.most.ms for row in rows]),
        (cost, 0.2, "YOLO11n + ByteTrack", "#e69f00", [row.peer_ms for row in rows]),
        (cameras, -0.2, None, "#0072b2", [row.most.cameras * row.most.sustained for row in rows]),
        (cameras, 0.2, None, "#e69f00", [row.peer_cameras for row in rows]),
    ):
        bars = axes.barh([place + shift for place in range(len(rows))], values, 0.4, label=label, color=colour)
        axes.bar_label(bars, [f"{round(value, 1):g}" for value in values], padding=2, fontsize="x-small")
    places = [place - 0.2 for place in range(len(rows))]
    cost.barh(places, [row.decoding_ms for row in rows], 0.4, label="of which decoding", color="#56b4e9")
    cost.set(xlabel="CPU ms a frame", yticks=range(len(rows)), yticklabels=[row.name for row in rows], xmargin=0.1)
    cost.invert_yaxis()
    cameras.set(xlabel=f"cameras on {usable_cores()} cores", xmargin=0.1)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
