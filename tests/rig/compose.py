"""The Compose file's services as local processes, for want of a Docker engine.

Compose itself resolves the file. Commands, variables, mounted files and health checks are then used as they stand,
but for three things: hosts become loopback, ports become free ones, and volumes become temporary folders.
Prometheus and Caddy also wait a second where they would wait longer.
"""

import json
import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from tests.rig.service import DAVE, environment
from tests.rig.tools import ROOT, run, tool
from tests.rig.waiting import free_port, wait_for

from dave.schema.settings import Settings

_CADDY_HERE = "{\n\tskip_install_trust\n\tdefault_bind 127.0.0.1\n\thttp_port 8080\n\thttps_port 8443\n"


def new_secrets(folder):
    subprocess.run([ROOT / "deploy" / "new-secrets.sh"], cwd=folder, check=True, capture_output=True)
    return dict(line.split("=") for line in (folder / ".env").read_text().split())


def config(env_file, *overrides):
    files = [f"--file=docker-compose{name}.yml" for name in ("", *(f".{name}" for name in overrides))]
    arguments = [f"--env-file={env_file}", *files, "config", "--format=json"]
    return json.loads(run("docker-compose", *arguments, env={"DAVE_DOMAIN": "localhost"}))


def image_settings():
    """The DAVE_* variables of the Dockerfile's runtime stage."""
    stage = re.search(r"AS runtime\n(.*?)\nFROM", (ROOT / "Dockerfile").read_text(), re.DOTALL)[1]
    words = shlex.split(" ".join(re.findall(r"^ENV (.*)", stage, re.MULTILINE)))
    return dict(word.split("=") for word in words if word.startswith("DAVE_"))


class Container:
    def __init__(self, stack, name, number):
        self._stack, self._service, self.name = stack, stack.services[name], name
        self.ports, self._user = stack.ports[name, number], {}
        (folder := stack.folder / f"{name}-{number}").mkdir()
        self.folder, self._paths = folder, {"/data": folder / "data"}
        for secret in self._service.get("secrets", []):
            (file := folder / secret["source"]).write_text(stack.secret(secret["source"]))
            self._paths[f"/run/secrets/{secret['source']}"] = file
        for mount in self._service.get("volumes", []):
            self._paths[mount["target"]] = self._mount(mount)
        ours = self._service["image"].startswith("dave:")
        settings = image_settings() if ours else {}
        settings |= self._service.get("environment", {})
        self._env = environment() | {key: self._local(value) for key, value in settings.items()}
        self._env |= {"no_proxy": "*"}
        command = [self._local(word) for word in self._service.get("command") or []]
        command = getattr(self, "_as_dave" if ours else f"_as_{name}")(command)
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, env=self._env, stdout=log, stderr=log, **self._user)

    def _mount(self, mount):
        if mount["type"] == "volume":
            (folder := self._stack.folder / mount["source"]).mkdir(exist_ok=True)
            return folder
        folder = shutil.copytree(mount["source"], self.folder / Path(mount["source"]).name)
        for file in folder.iterdir():
            text = re.sub(r"(_interval:|_duration) \d+s", r"\1 1s", file.read_text())
            file.write_text(self._local(text.replace("{\n", _CADDY_HERE, 1) if file.name == "Caddyfile" else text))
        return folder

    def _local(self, text):
        def address(match):
            port = int(match["port"])
            return f"127.0.0.1:{self._stack.ports[match['host'], 0][port]}" if match["host"] else str(self.ports[port])

        hosts, paths = "|".join(self._stack.services), "|".join(self._paths)
        text = re.sub(rf"\b(?:(?P<host>{hosts}):)?(?P<port>\d{{4}})\b", address, text).replace("0.0.0.0", "127.0.0.1")
        return re.sub(rf"(?<![\w/])({paths})\b", lambda match: str(self._paths[match[1]]), text)

    # What each image's entry point does, and what keeps it on loopback.

    def _as_dave(self, command):
        self._env["DAVE_PORT"] = str(self.ports[Settings.model_fields["port"].default])
        return [*DAVE, *command]

    def _as_valkey(self, command):
        return [tool(command[0]), *command[1:], "--bind", "127.0.0.1", "--dir", self._paths["/data"]]

    def _as_postgres(self, command):
        volume, user = self._paths["/var/lib/postgresql"], self._env["POSTGRES_USER"]
        if os.geteuid() == 0:  # It refuses to run as root.
            self._user = {"user": pwd.getpwnam("nobody").pw_uid}
            shutil.chown(volume, self._user["user"])
        self._env["PGDATA"] = str(volume / "data")
        (self.folder / "password").write_text(self._env["POSTGRES_PASSWORD"])
        options = {"cwd": self.folder, "env": self._env, **self._user}
        run("initdb", "--no-sync", "-EUTF8", f"--username={user}", "--pwfile=password", "-Ascram-sha-256", **options)
        run("postgres", "--single", "postgres", input=f"CREATE DATABASE {user}", **options)
        return [tool(command[0]), *command[1:], "--listen_addresses=127.0.0.1", "--unix_socket_directories="]

    def _as_prometheus(self, command):
        return [tool("prometheus"), *(word.replace("address=:", "address=127.0.0.1:") for word in command)]

    def _as_caddy(self, _command):
        self._env |= dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(self._paths["/data"]))
        self._env["CADDY_ADMIN"] = f"localhost:{self.ports[2019]}"
        return [tool("caddy"), "run", "--config", self._paths["/etc/caddy"] / "Caddyfile"]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[port]}"

    def is_healthy(self):
        form, program, *arguments = self._service["healthcheck"]["test"]
        assert form == "CMD"
        command = [tool(program), *map(self._local, arguments)]
        with suppress(subprocess.TimeoutExpired):
            return subprocess.run(command, env=self._env, capture_output=True, timeout=30).returncode == 0
        return False

    def await_health(self):
        def healthy():
            assert self.process.poll() is None, self.log
            return self.is_healthy() or time.sleep(0.3)  # Each check is a process, and the cores are busy.

        wait_for(healthy, f"{self.name} to be healthy", 120)

    def stop(self):
        """As `docker stop` does. Returns its exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process.poll() is None:
            # On SIGQUIT PostgreSQL ends its own processes, and frees its shared memory.
            self.process.send_signal(signal.SIGQUIT if self.name == "postgres" else signal.SIGKILL)
            self.process.wait()


class Stack:
    def __init__(self, *overrides):
        # Not under pytest's folder, which PostgreSQL's user may not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="dave-compose-"))
        self.folder.chmod(0o755)
        self.secrets = new_secrets(self.folder)
        self._config = config(self.folder / ".env", *overrides)
        self.services, self.containers = self._config["services"], defaultdict(list)
        self.ports = defaultdict(lambda: defaultdict(free_port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for replicas in reversed(self.containers.values()):
            for container in replicas:
                container.kill()
                print(f"--- {container.name}\n{container.log[-3000:]}")  # pytest shows it with a failure.
        shutil.rmtree(self.folder)

    def __getitem__(self, name):
        return self.containers[name][0]

    def secret(self, name):
        return self.secrets[self._config["secrets"][name]["environment"]]

    def up(self, names, **scale):
        """Each starts once what it depends on is healthy. Returns when all are."""
        for name in sorted(names, key=lambda name: "depends_on" in self.services[name]):
            for needed in self.services[name].get("depends_on", ()):
                self[needed].await_health()
            self.containers[name] += [Container(self, name, number) for number in range(scale.get(name, 1))]
        for name in names:
            for container in self.containers[name]:
                container.await_health()
