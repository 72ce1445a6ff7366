"""Whether hundreds of WebSocket subscribers each get every event, how late, and what that costs one API process.

python -m benchmarks.subscribers [--subscribers 500] [--seconds 10] [--postgres]

An event's delay runs from just before its transaction begins to its arrival at a subscriber. The subscribers are
plain sockets in one other process, so that reading them takes little of the machine. Ten more never read.
"""

import argparse
import multiprocessing
import re
import selectors
import socket
import tempfile
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from tests.rig.api import site_without_workers, subscribe
from tests.rig.postgres import PostgresServer
from tests.rig.traffic import RULES, Road, down

from dave.api.app import allow_many_sockets
from dave.store.history import History

BATCHES_PER_SECOND, CAMERAS, STALLED = 10, 100, 10
LOADS = [(10, False), (50, False), (100, False), (500, True)]
"""Events a second, and whether a subscriber wants only one camera's."""
SEQ = re.compile(rb'"seq":(\d+),')


def listen(api, queries, pipe):
    """Sends back, for each subscriber, the `seq` and the time of arrival of all that it got."""
    selector, arrivals = selectors.DefaultSelector(), [[] for _ in queries]
    for query, own in zip(queries, arrivals, strict=True):
        selector.register(subscribe(api, query)[0], selectors.EVENT_READ, own)
    stalled = [subscribe(api, "after=0")[0] for _ in range(STALLED)]
    for each in stalled:
        each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    pipe.send("ready")
    while (ready := selector.select(1)) or not pipe.poll():
        for key, _ in ready:
            key.data.append((key.fileobj.recv(2**18), time.time()))
    pipe.send([_timed(own) for own in arrivals])


def _timed(reads):
    ends, times = np.cumsum([len(data) for data, _ in reads]), np.array([moment for _, moment in reads])
    found = [(int(each[1]), each.end()) for each in SEQ.finditer(b"".join(data for data, _ in reads))]
    seqs, places = np.array(found, int).reshape(-1, 2).T
    return seqs, times[np.searchsorted(ends, places)]


def measure(site, api, samples, subscribers, seconds, rate, filtered):
    queries = [f"camera=c{number % CAMERAS}" if filtered else "" for number in range(subscribers)]
    pipe, far = multiprocessing.Pipe()
    site.database.disconnect()
    (listener := multiprocessing.get_context("fork").Process(target=listen, args=(api, queries, far))).start()
    pipe.recv()
    time.sleep(1)  # The stalled ones fill their buffers.
    first, logged, process = History(site.database).head() + 1, [], psutil.Process(api.process.pid)
    began, used = time.time(), sum(process.cpu_times()[:2])
    for batch in range(seconds * BATCHES_PER_SECOND):
        time.sleep(max(0, began + batch / BATCHES_PER_SECOND - time.time()))
        numbers = range(len(logged), len(logged) + rate // BATCHES_PER_SECOND)
        events = [next(samples).model_copy(update={"id": f"{first}.{n}", "camera": f"c{n % CAMERAS}"}) for n in numbers]
        logged += [time.time()] * len(events)
        site.log(*events)
    share = (sum(process.cpu_times()[:2]) - used) / (time.time() - began)
    pipe.send("done")
    heard, everything = pipe.recv(), np.arange(first, first + len(logged))
    listener.join()
    wanted = [everything[number % CAMERAS :: CAMERAS] if filtered else everything for number in range(subscribers)]
    whole = sum(np.array_equal(seqs, own) for (seqs, _), own in zip(heard, wanted, strict=True))
    delays_ms = 1000 * np.concatenate([times - np.array(logged)[seqs - first] for seqs, times in heard])
    print(
        f"{rate} events/s, {'one camera in 100' if filtered else 'all'} to each: {whole} of {subscribers} got every "
        f"one; {len(delays_ms) / seconds:.0f} messages/s; p50, p95, worst "
        f"{np.percentile(delays_ms, [50, 95, 100]).round().astype(int).tolist()} ms; API {share:.0%} of a core",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subscribers", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=10, choices=range(1, 31), help="They answer no pings.")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    allow_many_sockets()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(PostgresServer(durable=True)) if options.postgres else None
        site = stack.enter_context(site_without_workers(folder / "site", server and server.new_database()))
        events = Road(folder, **RULES).watch(0, 8, down(0), down(3)).events("vehicle.entered,line.crossed")
        (api := site.api()).get("/healthz")
        process = psutil.Process(api.process.pid)
        time.sleep(1)
        print(f"Idle: API {process.cpu_percent(options.seconds):.1f}% of a core, {process.memory_info().rss >> 20} MiB")
        for rate, filtered in LOADS:
            measure(site, api, cycle(events), options.subscribers, options.seconds, rate, filtered)


if __name__ == "__main__":
    main()
