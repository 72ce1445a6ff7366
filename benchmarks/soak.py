"""The real service with cameras that keep failing: memory, threads, open files and latency must stay flat.

    python -m benchmarks.soak [--minutes 30] [--samples samples.csv]

Three small cameras (RTSP, HLS and polled JPEG) are each cut off, stalled or taken down about four times a minute.
The second fifth of the run is compared with the last. It exits with 1 if anything has grown.
"""

import argparse
import csv
import os
import random
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import psutil
from starlette.responses import Response
from starlette.routing import Route
from tests.rig.faults import FaultyProxy
from tests.rig.rtsp import RtspServer
from tests.rig.service import RunningService
from tests.rig.web import web_server

from dave.video.writer import write_video
from dave_models.pictures import encode_jpeg
from dave_models.rendered.scene import RoadScene

FPS, CLIP_SECONDS = 3, 30
ALLOWED = {"memory_mb": (1, 20), "threads": (1, 2), "open_files": (1, 4), "latency_ms": (1.5, 0)}
"""A factor and an amount. Memory is the resident sets of all processes, summed. A camera that
happens to be offline has a thread and a socket fewer."""


def flap(proxy, chance, stop):
    while not stop.wait(chance.uniform(5, 15)):
        fault = chance.choice(["cut", "down", "stall"])
        if fault == "stall":
            proxy.flowing.clear()
            stop.wait(chance.uniform(1, 14))
            proxy.flowing.set()
        else:
            proxy.down = fault == "down"
            proxy.cut()
            stop.wait(chance.uniform(1, 10) * proxy.down)
            proxy.down = False


def cameras(stack, folder):
    """Each camera's URL, and the proxy through which it goes."""
    road = RoadScene(0, width=384, height=216)
    pictures = [(n / FPS, road.render(n / FPS)) for n in range(FPS * CLIP_SECONDS)]
    write_video(clip := folder / "road.mp4", pictures, FPS)
    jpegs = [encode_jpeg(picture) for _, picture in pictures]
    still = Route("/now.jpg", lambda _: Response(jpegs[int(time.time() * FPS) % len(jpegs)], media_type="image/jpeg"))
    server = stack.enter_context(closing(RtspServer(folder, every_protocol=True)))
    stack.enter_context(server.camera(clip, "public/road"))
    web_port = urlsplit(stack.enter_context(web_server(folder, still))).port
    for name, port, url in [
        ("rtsp", server.port, "rtsp://{}/public/road"),
        ("hls", server.ports["hls"], "https://{}/public/road/index.m3u8"),
        ("jpeg", web_port, "http://{}/now.jpg"),
    ]:
        proxy = stack.enter_context(FaultyProxy(port))
        yield name, url.format(f"127.0.0.1:{proxy.port}"), proxy


def totals(service):
    names = ("memory_mb", "threads", "open_files", "cpu_seconds")
    sums = dict.fromkeys(names, 0)
    for process in service.processes():
        with suppress(psutil.Error):
            own = (
                process.memory_info().rss / 1e6,
                process.num_threads(),
                process.num_fds(),
                sum(process.cpu_times()[:2]),
            )
            sums = {name: sums[name] + value for name, value in zip(names, own, strict=True)}
    latency = {part: service.metric(f"dave_stage_seconds_{part}", stage="latency") for part in ("sum", "count")}
    return sums | {"latency_seconds": latency["sum"], "frames": latency["count"]}


def sample(service, seconds, every_seconds):
    began, before = time.monotonic(), totals(service)
    while (elapsed := time.monotonic() - began) < seconds:
        time.sleep(every_seconds)
        now = totals(service)
        frames = max(now["frames"] - before["frames"], 1)
        yield {
            "seconds": round(elapsed + every_seconds),
            **{name: round(now[name], 1) for name in ("memory_mb", "threads", "open_files", "frames")},
            "latency_ms": round(1000 * (now["latency_seconds"] - before["latency_seconds"]) / frames, 1),
            "cpu_ms_per_frame": round(1000 * (now["cpu_seconds"] - before["cpu_seconds"]) / frames, 1),
            "load": round(os.getloadavg()[0], 1),
        }
        before = now


def compare(samples):
    """Each quantity's median early and late, and whether that is flat."""
    fifth = len(samples) // 5
    for name in (*ALLOWED, "cpu_ms_per_frame", "load"):
        early, late = (median(each[name] for each in part) for part in (samples[fifth : 2 * fifth], samples[-fifth:]))
        factor, amount = ALLOWED.get(name, (1, float("inf")))
        yield name, early, late, late <= early * factor + amount


def soak(folder, minutes, seed):
    """The samples, and what went wrong apart from them."""
    with ExitStack() as stack:
        sources, stop = list(cameras(stack, folder)), threading.Event()
        service = stack.enter_context(RunningService(folder / "data"))
        for name, url, _ in sources:
            service.add(name, url, lines=[{"name": "across", "points": [[0, 0.55], [1, 0.55]]}])
            service.camera(name, "online")
        pids = {process.pid for process in service.processes()}
        stack.callback(stop.set)
        for name, _, proxy in sources:
            threading.Thread(target=flap, args=(proxy, random.Random(f"{seed} {name}"), stop)).start()
        samples = list(sample(service, 60 * minutes, every_seconds=min(15, 6 * minutes)))
        stop.set()
        for name, _, _ in sources:
            service.camera(name, "online")
            names = ("camera_reconnects", "frames_analysed", "frames_dropped", "vehicles")
            print(
                name, *(f"{each} {service.metric(f'dave_{each}_total', camera=name):.0f}" for each in names), sep=", "
            )
        faults = {
            "a process was replaced, which would hide a leak": pids - {each.pid for each in service.processes()},
            "no camera had to reconnect": not service.metric("dave_camera_reconnects_total"),
            "no vehicle was seen": not service.metric("dave_vehicles_total"),
            "a sound picture was called degraded": service.metric("dave_events_total", kind="camera.degraded"),
            "the log has a traceback": "Traceback" in service.log,
        }
    return samples, [fault for fault, found in faults.items() if found]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=Path, help="a CSV file to write")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="dave-soak-") as folder:
        samples, faults = soak(Path(folder), options.minutes, options.seed)
    if options.samples:
        with options.samples.open("w", newline="") as file:
            csv.writer(file).writerows([samples[0], *(each.values() for each in samples)])
    for name, early, late, flat in compare(samples):
        print(f"{name:18}{early:9.1f}{late:9.1f}")
        faults += [] if flat else [f"{name} grew"]
    print("FAILED: " + "; ".join(faults) if faults else "flat")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
