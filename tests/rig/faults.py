"""A bad network on loopback, between a client and one of our own servers."""

import socket
import threading
from contextlib import suppress


class FaultyProxy:
    """While `flowing` is clear, sockets stay open and nothing passes. While `down`, it hangs up on every caller.

    `tamper` gets each RTP packet of video that the server interleaves with RTSP, and returns it, another, or None.
    """

    def __init__(self, port, tamper=None):
        self.flowing, self.down = threading.Event(), False
        self.flowing.set()
        self._target, self._tamper, self._open = port, tamper, set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        self.cut()

    def cut(self):
        for each in list(self._open):
            _hang_up(each)
        self.flowing.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self._target))
                self._open |= {client, server}
                for ends in ((client, server, None), (server, client, self._tamper)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, tamper):
        with suppress(OSError), source.makefile("rb") as incoming:
            for data in _tampered(incoming, tamper) if tamper else iter(incoming.read1, b""):
                self.flowing.wait()
                sink.sendall(data)
        for each in (source, sink):
            _hang_up(each)
            self._open.discard(each)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


def _tampered(incoming, tamper):
    while start := incoming.peek(1)[:1]:
        if start != b"$":
            yield incoming.readline()
            continue
        head = incoming.read(4)
        packet = incoming.read(int.from_bytes(head[2:]))
        if packet := tamper(packet) if head[1:2] == b"\0" else packet:
            yield head[:2] + len(packet).to_bytes(2) + packet
