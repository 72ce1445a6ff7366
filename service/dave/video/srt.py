"""SRT, which PyAV's FFmpeg lacks, through the system's libsrt. DAVE calls, and the camera listens."""

import ctypes
import socket
import sys
from contextlib import suppress
from functools import cache
from urllib.parse import parse_qsl, urlsplit

from dave.video.errors import SILENCE_SECONDS, TIMED_OUT, CameraAuthError, SourceError

_LIBRARIES = ("libsrt.so.1.5", "libsrt-gnutls.so.1.5", "libsrt.so.1.4", "libsrt-gnutls.so.1.4")
_RECEIVE_TIMEOUT, _LATENCY, _PASSPHRASE, _STREAM_ID = 14, 23, 26, 46
_WRONG_PASSPHRASE, _NO_ANSWER, _LOG_CRITICAL = (10, 11), 16, 2
_MESSAGE_BYTES = 1500
_LONGEST_LATENCY_MS = 10_000
"""FFmpeg's URLs give microseconds, and everybody else's milliseconds."""


@cache
def load_library() -> ctypes.CDLL | None:
    for name in _LIBRARIES:
        with suppress(OSError):
            library = ctypes.CDLL(name)
            library.srt_setloglevel(_LOG_CRITICAL)
            library.srt_startup()
            return library
    return None


def _sockaddr(host: str | None, port: int) -> bytes:
    family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    head, packed = family.to_bytes(2, sys.byteorder) + port.to_bytes(2), socket.inet_pton(family, str(place[0]))
    return head + packed + bytes(8) if family == socket.AF_INET else head + bytes(4) + packed + bytes(4)


class SrtReader:
    """A file of MPEG-TS, which ends when the connection breaks or falls silent."""

    def __init__(self, address: str) -> None:
        if not (library := load_library()):
            raise SourceError(address, "SRT needs libsrt; on Debian and Ubuntu, install libsrt1.5-gnutls")
        parts = urlsplit(address, allow_fragments=False)  # A stream id may begin with #!::
        query = dict(parse_qsl(parts.query.replace("+", "%2B")))
        if query.get("mode", "caller") != "caller" or not parts.port:
            raise SourceError(address, "give the host and port at which the camera listens; DAVE is the caller")
        self._address, self._library, self._buffer = address, library, ctypes.create_string_buffer(_MESSAGE_BYTES)
        self._socket = library.srt_create_socket()
        try:
            self._configure(query)
            self._connect(_sockaddr(parts.hostname, parts.port))
        except (SourceError, OSError) as error:
            self.close()
            raise error if isinstance(error, SourceError) else SourceError(address, str(error)) from None

    def _configure(self, query: dict[str, str]) -> None:
        def number(value: int) -> bytes:
            return bytes(ctypes.c_int32(value))

        options = [("timeout", _RECEIVE_TIMEOUT, number(1000 * SILENCE_SECONDS))]
        if (latency := query.get("latency", "")).isdecimal():
            milliseconds = int(latency) // (1000 if int(latency) > _LONGEST_LATENCY_MS else 1)
            options.append(("latency", _LATENCY, number(milliseconds)))
        texts = {"passphrase": _PASSPHRASE, "streamid": _STREAM_ID}
        options += [(name, option, query[name].encode()) for name, option in texts.items() if name in query]
        for name, option, value in options:
            if self._library.srt_setsockflag(self._socket, option, value, len(value)) < 0:
                raise SourceError(self._address, f"SRT does not take this {name}; check its length")

    def _connect(self, place: bytes) -> None:
        if self._library.srt_connect(self._socket, place, len(place)) < 0:
            if (reason := self._library.srt_getrejectreason(self._socket)) in _WRONG_PASSPHRASE:
                raise CameraAuthError(self._address, "the passphrase is wrong or missing")
            cause = TIMED_OUT if reason == _NO_ANSWER else "it refused the call; check the streamid and the passphrase"
            raise SourceError(self._address, cause)

    def read(self, _size: int) -> bytes:
        length = self._library.srt_recvmsg(self._socket, self._buffer, _MESSAGE_BYTES)
        return self._buffer.raw[: max(length, 0)]

    def close(self) -> None:
        self._library.srt_close(self._socket)
