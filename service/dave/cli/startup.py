"""What `dave serve` must get hold of before it starts anything."""

import errno
import fcntl
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dave.schema.settings import Settings
from dave_models.errors import DaveError


def listen_on(settings: Settings) -> socket.socket:
    """The supervisor holds the port, so requests wait out a restart of the API."""
    host, port = settings.host, settings.port
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise DaveError(f"port {port} is in use on {host}; stop what holds it, or pass --port") from None
        raise DaveError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Inherited by each connection. asyncio sets it only on sockets that it made, and replies would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def claim_data_dir(settings: Settings, listener: socket.socket) -> Iterator[str]:
    """Lock the folder, and leave the service's address in it for the other commands. Yields that address."""
    os.umask(0o077)
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    settings.media.mkdir(parents=True, exist_ok=True)
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    with settings.address_file.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DaveError(f"another DAVE is serving {settings.data_dir}; stop it, or pass --data-dir") from None
        settings.address_file.write_text(address)
        try:
            yield address
        finally:
            file.truncate(0)


def confine_to_cores(count: int | None) -> None:
    """Every worker has one busy thread and inherits this, so it bounds the whole service."""
    if count and sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])
