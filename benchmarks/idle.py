"""How soon `dave serve` is ready, and what it and its ingest worker cost when there is nothing to do.

python -m benchmarks.idle [SECONDS]
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.rig.service import RunningService
from tests.rig.valkey import ValkeyServer

from dave.bus.bus import Bus
from dave.schema.camera import Camera
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.workers.ingest import Ingest
from dave.workers.placement import Offer

CAMERAS, WORKERS = 1000, 20


def cpu_seconds(process):
    """To the nanosecond, where psutil counts in hundredths of a second."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat")) / 1e9


def serve(folder, seconds):
    for start in ("first", "later"):
        began = time.monotonic()
        with RunningService(folder / "data") as service:
            service.get("/readyz")
            used = sum(map(cpu_seconds, service.processes()))
            print(f"{start} start: ready in {time.monotonic() - began:.1f} s, with {used:.1f} s of CPU")
            if start == "later":
                time.sleep(2)
                before = {process: cpu_seconds(process) for process in service.processes()}
                time.sleep(seconds)
                shares = {" ".join(p.cmdline())[:13]: (cpu_seconds(p) - was) / seconds for p, was in before.items()}
                print(*(f"  {name:14}{share:.2%}" for name, share in shares.items()), sep="\n")
                megabytes = sum(process.memory_full_info().pss for process in before) / 1e6
                print(f"idle: {sum(shares.values()):.2%} of a core, and {megabytes:.0f} MB")
            began = time.monotonic()
        print(f"stopped in {time.monotonic() - began:.1f} s")


class NoCameras:
    """A runner that runs nothing, so that only the sharing out is measured."""

    def __getattr__(self, _name):
        return lambda *_: 0


def share_out(folder):
    """On a clock of its own, which gives each worker a turn for every second."""
    (database := Database(folder / "city.db")).migrate()
    for number in range(CAMERAS):
        camera = Camera(id=f"camera-{number}", url=f"rtsp://192.0.2.1/{number}")
        Cameras(database).save(camera.id, lambda _, camera=camera: camera)
    now = 0

    def cost(workers, seconds):
        nonlocal now
        began = time.process_time()
        for _ in range(seconds):
            now += 1
            for worker in workers:
                worker.follow_cameras()
                worker.measure()
                worker.follow_leases()
        return (time.process_time() - began) / len(workers)

    with ValkeyServer(folder / "valkey") as valkey:
        buses = [Bus(valkey.url, f"worker-{number}") for number in range(WORKERS)]
        workers = [Ingest(bus, database, NoCameras(), Offer(cores=16), lambda: now) for bus in buses]
        cost(workers, 10)
        print(f"{CAMERAS} cameras on {WORKERS} ingest workers: {cost(workers, 42) / 42:.2%} of a core each")
        before = {camera: worker for worker in workers for camera in worker.running}
        workers.pop().close()
        seconds = cost(workers, 3)
        moved = sum(before[camera] is not worker for worker in workers for camera in worker.running)
        shares = sorted(len(worker.running) for worker in workers)
        print(f"one leaves: {moved} move, for {seconds * 1000:.0f} ms of CPU each, giving {shares[0]} to {shares[-1]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        serve(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 30)
        share_out(Path(scratch))
