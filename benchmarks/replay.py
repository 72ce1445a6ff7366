"""Whether the queue, the recorder and the API hold a city's events, and what each event costs.

python -m benchmarks.replay [CLIP] [--on sqlite postgres] [--cameras 1000] [--rate 500] [--seconds 60] [--backup]

The clip's vehicles, with their crops, paths and embeddings, are put on the observations queue of a real `dave serve`
as the traffic of many cameras, so no network runs. Meanwhile three WebSockets follow the events, one of them all,
and pages are fetched. Valkey and the database write through to the disk. Without a clip, the road is rendered.
"""

import argparse
import bisect
import gc
import json
import multiprocessing
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from tests.rig import footage
from tests.rig.postgres import PostgresServer
from tests.rig.service import RunningService, dave
from tests.rig.waiting import wait_for
from websockets.exceptions import ConnectionClosed

from benchmarks import tape
from dave.bus import embedded
from dave.bus.bus import Bus, BusError
from dave.pipeline.models import Models
from dave.schema.camera import Camera
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.store.runs import Runs
from dave.video.writer import write_video

CAMERA = Camera(id="gate", url="rtsp://127.0.0.1:1/", enabled=False, lines=[footage.LINE], labels={"district": "north"})
HELD_SECONDS = 2
"""The rate is held if 99 vehicles in 100 reach the subscriber within this of their exit."""
_UNSETTLED = "SELECT count(*) FROM embeddings WHERE NOT settled"
_TICK_SECONDS = 0.02
_FILTERS = ("", "?camera=camera-0", "?color=red&kind=vehicle.exited")
_PAGES = ("/v1/vehicles?order=newest", "/v1/events?camera=camera-0", "/v1/counts?camera=camera-0", "/metrics")


@contextmanager
def valkey(folder):
    """Yields its URL and its process."""
    with tempfile.TemporaryDirectory() as private:
        arguments = folder, socket = folder / "queues", Path(private) / "valkey"
        process = multiprocessing.get_context("fork").Process(target=embedded.become_valkey, args=arguments)
        process.start()
        try:
            wait_for(lambda: _answers(Bus(embedded.url_of(socket))), "Valkey")
            yield embedded.url_of(socket), psutil.Process(process.pid)
        finally:
            process.kill()
            process.join()


def _answers(bus):
    with suppress(BusError):
        return bus.backlog() == 0


def register(database, count):
    """Each camera's epoch. They are disabled, so that ingest leaves them to the replay."""
    database.migrate()
    cameras = (CAMERA.model_copy(update={"id": f"camera-{number}"}) for number in range(count))
    stored = (Cameras(database).save(camera.id, lambda _, camera=camera: camera) for camera in cameras)
    epochs = {each.camera.id: Runs(database).begin(each).epoch for each in stored}
    database.disconnect()
    return epochs


def used_bytes(location):
    (database := Database(location)).keeps_connections = False
    return database.disk.status().used_bytes


class Audience:
    def __init__(self, service, stack):
        self.heard, self.page_seconds, self._stop = [], defaultdict(list), threading.Event()
        sockets = [stack.enter_context(service.socket(f"/v1/events{query}")) for query in _FILTERS]
        for socket, heard in zip(sockets, (self.heard, [], []), strict=True):
            threading.Thread(target=self._listen, args=(socket, heard), daemon=True).start()
        (browser := threading.Thread(target=self._browse, args=(service,))).start()
        stack.callback(browser.join)
        stack.callback(self._stop.set)

    def _listen(self, socket, heard):
        with suppress(ConnectionClosed):
            for message in socket:
                heard.append((time.time(), message))

    def _browse(self, service):
        for page in cycle(_PAGES):
            if self._stop.wait(1):
                return
            self.page_seconds[page].append(service.http.get(page).raise_for_status().elapsed.total_seconds())


def play(bus, observations, lag):
    """Queue each when it is due, `lag` seconds after the time that it bears. Returns the deepest backlog."""
    times, sent, deepest = [each.entry.time + lag for each in observations], 0, 0
    while sent < len(times):
        time.sleep(max(_TICK_SECONDS, times[sent] - time.time()))
        due = bisect.bisect(times, time.time())
        bus.observations.put(observations[sent:due])
        sent, deepest = due, max(deepest, bus.backlog())
    return deepest


def cpu_seconds(service, servers):
    """By part. A server's children that have ended are counted with it."""
    spent = Counter()
    for name, processes in (*servers.items(), (None, service.processes)):
        for process in processes():
            with suppress(psutil.NoSuchProcess):
                title = " ".join(process.cmdline())
                part = name or next((each for each in ("recorder", "api") if f"dave {each}" in title), "the rest")
                spent[part] += sum(process.cpu_times()[:4])
    return spent


@dataclass
class Result:
    events: list[dict]
    expected: int
    delays: np.ndarray
    entries: int
    entry_bytes: float
    deepest: int
    cpu_seconds: Counter
    page_seconds: dict[str, list[float]]
    stored_bytes: int

    @property
    def whole(self):
        seqs = [event["seq"] for event in self.events]
        return len({event["id"] for event in self.events}) == len(seqs) == self.expected and seqs == sorted(seqs)

    @property
    def held(self):
        return self.whole and np.percentile(self.delays, 99) <= HELD_SECONDS


def replay(folder, trips, *, cameras, rate, seconds, postgres=None):
    """The records stay in `folder / "data"`, or in the server's database `postgres`."""
    (data := folder / "data").mkdir(parents=True)
    epochs = register(Database(location := postgres.url() if postgres else data / "dave.db"), cameras)
    empty, start = used_bytes(location), time.time()
    observations, expected = tape.schedule(trips, epochs, CAMERA, events_a_second=rate, seconds=seconds, start=start)
    with ExitStack() as stack:
        url, queues = stack.enter_context(valkey(folder))
        settings = {"redis_url": url, "device": "cpu"} | ({"database_url": postgres.url()} if postgres else {})
        (folder / "dave.yaml").write_text(json.dumps(settings))
        service = stack.enter_context(RunningService(data, "--config", folder / "dave.yaml"))
        servers = {"valkey": lambda: [queues]} | ({"postgres": postgres.processes} if postgres else {})
        bus, audience = Bus(url), Audience(service, stack)
        bus.observations.put(observations[:cameras])
        wait_for(lambda: len(audience.heard) == cameras, "the cameras to come online")
        gc.freeze()  # Or the collector would halt the subscriber while it walks the whole replay.
        before, lag = cpu_seconds(service, servers), time.time() - start
        deepest = play(bus, observations[cameras:], lag)
        wait_for(lambda: not bus.backlog(), "the queue to drain", 600)
        with suppress(AssertionError):
            wait_for(lambda: len(audience.heard) >= expected, "the last events", 30)
        spent = cpu_seconds(service, servers) - before
    if postgres:
        print(f"  {postgres.sql(_UNSETTLED)[0][0]:,} vehicles were yet to join the search graph at the end")
    due = {each.entry.vehicle_id: each.entry.time + lag for each in observations if each.entry.kind == "candidate"}
    events = [json.loads(message) | {"heard": heard} for heard, message in audience.heard]
    delays = [each["heard"] - due[each["vehicle"]["id"]] for each in events if each["kind"] == "vehicle.exited"]
    sizes = [len(each.model_dump_json()) for each in observations[cameras::20]]
    stored = used_bytes(location) - empty
    counts = len(observations) - cameras, np.mean(sizes), deepest
    return Result(events, expected, np.array(delays), *counts, spent, audience.page_seconds, stored)


def show(result, rate):
    events, vehicles = sum(bool(event["vehicle"]) for event in result.events), len(result.delays)
    print(f"  {events:,} events of {vehicles:,} vehicles, {'each once' if result.whole else 'NOT EACH ONCE'}")
    print(f"  {result.entries:,} entries of {result.entry_bytes:,.0f} bytes, {result.deepest:,} at most in the queue")
    delays = np.percentile(result.delays, [50, 99, 100])
    print("  from the queue to the subscriber: median {:.2f} s, p99 {:.2f} s, most {:.2f} s".format(*delays))
    print(
        f"  stored: {result.stored_bytes / vehicles:,.0f} bytes a vehicle, {result.stored_bytes / events:,.0f} an event"
    )
    for page, seconds in result.page_seconds.items():
        print(f"  GET {page:32} median {1000 * np.median(seconds):.0f} ms, most {1000 * max(seconds):.0f} ms")
    for part, spent in result.cpu_seconds.most_common():
        cores = rate * spent / events
        print(
            f"  {part:9}{1000 * spent / events:6.2f} CPU ms an event, {cores:4.0%} of a core {'#' * round(40 * cores)}"
        )


def time_backup(folder, postgres, vehicles):
    """Back the replay's records up, and restore them to a database of the same kind."""
    file = folder / "site.dave"
    urls = (postgres.url(), postgres.new_database(migrated=True)) if postgres else ("", "")
    empty = used_bytes(urls[1]) if postgres else 0
    for verb, data, url in zip(("backup", "restore"), ("data", "restored"), urls, strict=True):
        began, env = time.perf_counter(), {"DAVE_DATABASE_URL": url}
        dave(verb, file, "--data-dir", folder / data, env=env).check_returncode()
        print(f"  dave {verb}: {file.stat().st_size / 1e6:.0f} MB in {time.perf_counter() - began:.1f} s")
    restored = used_bytes(urls[1] or folder / "restored" / "dave.db") - empty
    print(f"  restored, so without dead rows: {restored / vehicles:,.0f} bytes a vehicle")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", nargs="?", type=Path)
    parser.add_argument("--on", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--cameras", type=int, default=1000)
    parser.add_argument("--rate", type=float, default=500, help="events a second")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--backup", action="store_true", help="also time dave backup and dave restore")
    given, failed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        if not (clip := given.clip):
            frames = ((seconds, footage.ROAD.render(seconds)) for seconds in footage.TIMES)
            write_video(clip := Path(scratch) / "road.mp4", frames, footage.FPS)
        trips = tape.record(clip, CAMERA, Models(device="cpu"))
        load = {"cameras": given.cameras, "rate": given.rate, "seconds": given.seconds}
        for kind in given.on:
            print(f"{kind}: {given.rate:g} events a second from {given.cameras:,} cameras, for {given.seconds:g} s")
            with ExitStack() as stack:
                postgres = stack.enter_context(PostgresServer(durable=True)) if kind == "postgres" else None
                show(result := replay(folder := Path(scratch) / kind, trips, **load, postgres=postgres), given.rate)
                if given.backup:
                    time_backup(folder, postgres, len(result.delays))
            shutil.rmtree(folder)
            failed += [] if result.held else [kind]
    sys.exit(f"Not held on {' and '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
