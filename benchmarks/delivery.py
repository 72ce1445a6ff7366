"""How fast a backlog of events reaches a webhook, a broker and the Python client, all on this machine.

python -m benchmarks.delivery [EVENTS]
"""

import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import trustme
from tests.rig import footage
from tests.rig.receivers import Broker, Receiver
from tests.rig.service import RunningService
from tests.rig.waiting import wait_for

import dave
from dave.store.database import Database
from dave.store.recording import open_batch
from dave.video.writer import write_video


def fill_log(folder, count):
    clip = folder / "road.mp4"
    write_video(clip, ((seconds, footage.ROAD.render(seconds)) for seconds in footage.TIMES[:40]), footage.FPS)
    events = islice(cycle(list(dave.annotate(clip))), count)
    (folder / "data").mkdir()
    (database := Database(folder / "data" / "dave.db")).migrate()
    with open_batch(database) as batch:
        batch.append([event.model_copy(update={"id": str(number)}) for number, event in enumerate(events)])


def deliver(service, fields):
    name = service.http.post("/v1/webhooks", json={**fields, "after": 0}).raise_for_status().json()["id"]
    wait_for(lambda: service.get(f"/v1/webhooks/{name}")["behind"] == 0, "the deliveries", 600)


def main(count):
    with tempfile.TemporaryDirectory() as name:
        fill_log(folder := Path(name), count)
        with (
            RunningService(folder / "data") as service,
            closing(Receiver()) as receiver,
            closing(Broker(folder, trustme.CA().issue_cert("127.0.0.1"))) as broker,
            dave.Client(data_dir=service.data_dir) as client,
        ):
            notifier = service.worker("dave notifier")
            for way, work, cpu_seconds in (
                ("webhook", partial(deliver, service, {"url": receiver.url}), lambda: sum(notifier.cpu_times()[:2])),
                ("MQTT", partial(deliver, service, broker.fields), lambda: sum(notifier.cpu_times()[:2])),
                ("Client.events", lambda: list(client.events()), time.process_time),
                ("Client.follow", lambda: list(islice(client.follow(after=0), count)), time.process_time),
            ):
                began, used = time.monotonic(), cpu_seconds()
                work()
                rate, cost = count / (time.monotonic() - began), 1000 * (cpu_seconds() - used) / count
                print(f"{way}: {rate:.0f} events a second; {cost:.2f} ms of CPU for each")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
