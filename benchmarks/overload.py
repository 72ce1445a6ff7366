"""More cameras than the machine can hold: each should lose as much as the others, and latency should not grow.

python -m benchmarks.overload CLIP CAMERAS [CAMERAS ...]
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from tests.rig.rtsp import RtspServer
from tests.rig.service import RunningService

SETTLE_SECONDS, HALF_SECONDS = 4, 8


def reading(service):
    """From one scrape, as a busy service takes a while over each."""
    found = {"time": time.monotonic(), "analysed": {}, "dropped": 0, "damaged": 0}
    for family in text_string_to_metric_families(service.http.get("/metrics").text):
        for name, labels, value, *_ in family.samples:
            if name == "dave_frames_analysed_total":
                found["analysed"][labels["camera"]] = value
            elif name in ("dave_frames_dropped_total", "dave_frames_damaged_total"):
                found[name.split("_")[2]] += value
            elif labels.get("stage") == "latency":
                found[name.removeprefix("dave_stage_seconds_")] = value
    return found


def describe(before, after):
    gain = {name: after[name] - before[name] for name in ("dropped", "damaged", "sum", "count", "time")}
    rates = [(total - before["analysed"][camera]) / gain["time"] for camera, total in after["analysed"].items()]
    return (
        f"{min(rates):.1f} to {max(rates):.1f} frames a second each, "
        f"{gain['dropped'] / (gain['dropped'] + gain['count']):.0%} dropped, {gain['damaged']:.0f} damaged, "
        f"mean latency {1000 * gain['sum'] / gain['count']:.0f} ms"
    )


def main(clip, *counts):
    with (
        tempfile.TemporaryDirectory(prefix="dave-") as folder,
        closing(RtspServer(Path(folder))) as server,
        server.camera(clip, "public/road"),
        RunningService(Path(folder) / "data") as service,
    ):
        cameras = []
        for count in sorted(map(int, counts)):
            for camera in (f"camera-{number}" for number in range(len(cameras), count)):
                cameras.append(service.add(camera, server.url("public/road"), skip_unchanged=False)["id"])
            for camera in cameras:
                service.camera(camera, "online")
            time.sleep(SETTLE_SECONDS)
            readings = [reading(service)]
            for half in ("first", "second"):
                time.sleep(HALF_SECONDS)
                readings.append(reading(service))
                print(f"{count} cameras, {half} {HALF_SECONDS} s: {describe(*readings[-2:])}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
