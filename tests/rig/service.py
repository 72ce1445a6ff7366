"""The real `dave serve`, in a process of its own. Tests and benchmarks share it."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families
from tests.rig.waiting import wait_for
from websockets.sync.client import connect

DAVE = [sys.executable, "-m", "dave"]


def environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("DAVE_")}


def dave(*arguments, cwd=None, env=None):
    command = [*DAVE, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=120, cwd=cwd, env=environment() | (env or {})
    )


class Api:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.http = httpx.Client(base_url=url, headers=self._login(), timeout=30, trust_env=False)

    def _login(self):
        return {"Authorization": f"Bearer {self.token}"}

    def get(self, path, **params):
        return self.http.get(path, params=params).raise_for_status().json()

    def add(self, camera, url, **fields):
        reply = self.http.post("/v1/cameras", json={"id": camera, "url": str(url), **fields})
        assert reply.status_code == 201, reply.text
        return reply.json()

    def camera(self, camera, state):
        """Waits for the camera to be in that state."""
        path = f"/v1/cameras/{camera}"
        return wait_for(lambda: (view := self.get(path))["state"] == state and view, f"{camera} to be {state}")

    def everything(self, path, **params):
        items = (page := self.get(path, **params))["items"]
        while page["next"] is not None:
            items += (page := self.get(path, **params | {"after": page["next"]}))["items"]
        return items

    def socket(self, path, **options):
        return connect(
            f"ws{self.url[4:]}{path}",
            **{"additional_headers": self._login(), "proxy": None, "max_queue": None} | options,
        )

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class RunningService(Api):
    def __init__(self, data_dir, *arguments):
        self.data_dir, self.media = data_dir, data_dir / "media"
        self._log = data_dir.with_name(f"{data_dir.name}.log")
        command = [*DAVE, "serve", "--port", "0", "--data-dir", data_dir, *arguments]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment(), start_new_session=True)
        super().__init__(*wait_for(self._link, "the service's link").groups())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        if self.process.poll() is None:
            self.interrupt()

    def _link(self):
        assert self.process.poll() is None, self.log
        return re.search(r"(http://\S+)/#token=(\S+)\n", self.log)

    @property
    def log(self):
        return self._log.read_text()

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole foreground group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)

    def processes(self):
        return [(parent := psutil.Process(self.process.pid)), *parent.children(recursive=True)]

    def worker(self, title):
        def find():
            with suppress(psutil.Error):
                return next((each for each in self.processes() if " ".join(each.cmdline()).startswith(title)), None)

        return wait_for(find, f"a process called {title}")


def receive(socket, count=1):
    return [json.loads(socket.recv(timeout=60)) for _ in range(count)]
