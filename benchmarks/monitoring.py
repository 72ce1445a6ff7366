"""What monitoring costs: python -m benchmarks.monitoring [CAMERAS]

A real API, Valkey and PostgreSQL. The cameras are only their rows, reports and counters, each with two lines and
every category.
"""

import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import get_args

import httpx
import psutil
from tests.rig.postgres import PostgresServer
from tests.rig.service import DAVE, Api, environment
from tests.rig.valkey import ValkeyServer
from tests.rig.waiting import free_port, wait_for

from dave.bus.bus import Bus, camera_worker
from dave.schema import metrics
from dave.schema.camera import Camera, Status
from dave.schema.event import Kind
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.workers.reporter import Reporter

CATEGORIES = ("car", "van", "bus", "truck", "motorcycle", "three_wheeler")
FPS, POSTS, REQUESTS = 25, 1000, 9


def a_second_of_frames(meter, camera):
    for _ in range(FPS):
        meter.count(metrics.FRAMES_DECODED, camera)
        meter.count(metrics.FRAMES_ANALYSED, camera)
        for label, stage, seconds in (("", "decode", 0.004), (camera, "ingest", 0.01), ("", "latency", 0.015)):
            meter.observe(metrics.STAGE_SECONDS, seconds * random.uniform(0.5, 3), label, stage)


def traffic(meter, camera):
    for kind in get_args(Kind):
        meter.count(metrics.EVENTS, camera, kind, amount=12345)
    for category in CATEGORIES:
        meter.count(metrics.VEHICLES, camera, category, amount=1234)
        for line, direction in itertools.product(("north", "south"), ("forward", "backward")):
            meter.count(metrics.CROSSINGS, camera, line, direction, category, amount=123)


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def measure_posts(valkey, reporters):
    """Each after a pause, as a camera's process does not post from a warm cache."""
    valkey.client.config_resetstat()
    spent, server = 0, cpu_seconds(valkey.process)
    for camera, (reporter, status) in itertools.islice(itertools.cycle(reporters.items()), POSTS):
        time.sleep(0.002)
        began = time.process_time()
        a_second_of_frames(reporter.meter, camera)
        reporter.post(status)
        spent += time.process_time() - began
    own, server = (1000 * seconds / POSTS for seconds in (spent, cpu_seconds(valkey.process) - server))
    print(f"a camera's second of counting and posting: {own:.2f} ms of its CPU time, {server:.2f} ms of Valkey's")
    microseconds = valkey.client.info("commandstats")["cmdstat_evalsha"]["usec"]
    print(f"of Valkey's, in the script that adds to the totals: {microseconds / POSTS / 1000:.2f} ms")


def measure_requests(api, cameras):
    for path in ("/metrics", "/v1/system"):
        replies = [api.http.get(path).raise_for_status() for _ in range(REQUESTS)]
        seconds, last = statistics.median(reply.elapsed.total_seconds() for reply in replies), replies[-1]
        sizes = f"{len(last.text.splitlines()):,} lines, {last.num_bytes_downloaded / 1000:,.0f} kB sent"
        print(f"{path} with {cameras:,} cameras: {1000 * seconds:.0f} ms, {sizes}")


def main(count=1000):
    with (
        tempfile.TemporaryDirectory() as folder,
        ValkeyServer(Path(folder), durable=True) as valkey,
        PostgresServer() as postgres,
    ):
        url, port, bus, reporters = postgres.new_database(migrated=True), free_port(), Bus(valkey.url), {}
        settings = {"REDIS_URL": valkey.url, "DATABASE_URL": url, "API_TOKEN": "t", "PORT": port, "DATA_DIR": folder}
        env = environment() | {f"DAVE_{name}": str(value) for name, value in settings.items()}
        server, api = subprocess.Popen([*DAVE, "api"], env=env), Api(f"http://127.0.0.1:{port}", "t")
        try:
            cameras = Cameras(Database(url))
            for camera in (Camera(id=f"camera-{number}", url="rtsp://192.0.2.1/") for number in range(count)):
                stored = cameras.save(camera.id, lambda _old, camera=camera: camera)
                reporter = Reporter(bus, camera_worker(camera.id))
                reporters[camera.id] = reporter, Status(generation=stored.generation, state="online", fps=FPS)
                traffic(reporter.meter, camera.id)
                a_second_of_frames(reporter.meter, camera.id)
                reporter.post(reporters[camera.id][1])
            wait_for(lambda: answers(api), "the API")
            measure_posts(valkey, reporters)
            measure_requests(api, count)
        finally:
            server.terminate()
            server.wait()


def answers(api):
    with suppress(httpx.TransportError):
        return api.get("/healthz")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
