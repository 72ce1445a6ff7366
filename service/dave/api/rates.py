"""Frame rates and latencies, from what was counted lately."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from dave.bus.totals import Recent
from dave.schema.metrics import DELAY_SECONDS, FRAMES_ANALYSED, FRAMES_DROPPED, STAGE_SECONDS, SUM
from dave.schema.system import CameraFrames, Frames, Latency

_STAGES = ("decode", "ingest", "aln", "recorder", "total")


def frames(recent: Recent, cameras: Sequence[str]) -> Frames:
    analysed, dropped = (
        sum(recent.amounts.get((metric.name, camera), 0) for camera in cameras)
        for metric in (FRAMES_ANALYSED, FRAMES_DROPPED)
    )
    return Frames(
        analysed_per_second=round(analysed / recent.seconds, 2),
        dropped_per_second=round(dropped / recent.seconds, 2),
        dropped_share=round(dropped / (analysed + dropped), 4) if dropped else 0,
    )


def dropping(recent: Recent, cameras: Sequence[str]) -> list[CameraFrames]:
    """The worst first."""
    found = [
        CameraFrames(camera=camera, **dict(frames(recent, [camera])))
        for camera in cameras
        if (FRAMES_DROPPED.name, camera) in recent.amounts
    ]
    return sorted(found, key=lambda each: -each.dropped_share)


def _quantile(share: float, bounds: Sequence[float], counts: Sequence[float]) -> float:
    """As Prometheus estimates it: evenly spread within a bucket, and never beyond the last bound."""
    below = np.cumsum([0, *counts])
    index = int(np.searchsorted(below, rank := share * below[-1])) - 1
    return float(np.interp(rank, below[index : index + 2], [0, *bounds, bounds[-1]][index : index + 2]))


def latencies(recent: Recent) -> Iterator[Latency]:
    stages = defaultdict[str, dict[str, float]](lambda: defaultdict(float))
    for series, amount in recent.amounts.items():
        if series[0] in (STAGE_SECONDS.name, DELAY_SECONDS.name):
            stages["total" if series[0] == DELAY_SECONDS.name else series[-2]][series[-1]] += amount
    for stage in _STAGES:
        bounds = (DELAY_SECONDS if stage == "total" else STAGE_SECONDS).buckets
        if any(counts := [stages[stage][str(index)] for index in range(len(bounds) + 1)]):
            seconds = stages[stage][SUM] / sum(counts), _quantile(0.5, bounds, counts), _quantile(0.95, bounds, counts)
            mean, median, high = (round(1000 * each, 2) for each in seconds)
            yield Latency(stage=stage, mean_ms=mean, p50_ms=median, p95_ms=high)
