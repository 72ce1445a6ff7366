"""A live stream. Under overload it drops frames, so latency does not grow.

A thread does nothing but take packets off the network and note when they came. That makes the lag a measured
quantity, and keeps it out of socket buffers, where it would build up unseen.
"""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import av

from dave.video.clock import StreamClock
from dave.video.decoder import Decoder, Packet
from dave.video.errors import SILENCE_SECONDS, NotVideoError, SourceError, diagnose
from dave.video.frames import Frame

_ANALYSIS_LAG_SECONDS = 0.4
"""A frame that has waited longer is decoded, as later frames need it, and dropped."""
_DECODING_LAG_SECONDS = 2.0
"""Beyond this even decoding is too slow, and everything is dropped up to a fresh keyframe."""
_MAX_PACKETS = 1000
_UNDECODABLE_SECONDS = 30


class StreamSource:
    """Owns the container: the thread that reads it closes it."""

    recording = None

    def __init__(self, address: str, container: av.container.InputContainer, decoder: Decoder) -> None:
        self._address, self._decoder = address, decoder
        self._packets: queue.Queue[tuple[Packet, float] | SourceError] = queue.Queue(_MAX_PACKETS)
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._read, args=(container,), daemon=True)
        self._reader.start()

    def close(self) -> None:
        self._closed.set()
        with suppress(queue.Empty):
            while True:
                self._packets.get_nowait()
        self._reader.join(0.5)

    def _read(self, container: av.container.InputContainer) -> None:
        failure = SourceError(self._address, "the stream ended")
        # HLS delivers seconds of video at once, which would look like lag unless it is played out in real time.
        pace = StreamClock() if container.format.name == "hls" else None
        with container:
            try:
                for packet in container.demux(self._decoder.stream):
                    if pace and packet.dts is not None and packet.time_base:
                        self._closed.wait(pace.time(float(packet.dts * packet.time_base), time.time()) - time.time())
                    if self._closed.is_set():
                        return
                    if packet.size:
                        self._packets.put((packet, time.monotonic()))
            except av.FFmpegError as error:
                if not isinstance(error, av.EOFError):
                    failure = diagnose(self._address, error)
        self._packets.put(failure)

    def _next(self) -> tuple[Packet, float]:
        """A packet, and for how many seconds it has waited."""
        try:
            item = self._packets.get(timeout=SILENCE_SECONDS)
        except queue.Empty:
            raise SourceError(self._address, f"no frame has come for {SILENCE_SECONDS} s") from None
        if isinstance(item, SourceError):
            raise item
        return item[0], time.monotonic() - item[1]

    def __iter__(self) -> Iterator[Frame]:
        clock, number, decoded_at = StreamClock(), 0, time.monotonic()
        # Frames that follow a missing keyframe come out gray or smeared.
        awaits_keyframe = True
        while True:
            packet, lag = self._next()
            if lag > _DECODING_LAG_SECONDS:
                awaits_keyframe, decoded_at = True, time.monotonic()
            elif packet.is_keyframe:
                awaits_keyframe = False
            if time.monotonic() - decoded_at > _UNDECODABLE_SECONDS:
                raise NotVideoError(
                    self._address, f"nothing in the stream could be decoded for {_UNDECODABLE_SECONDS} s"
                )
            if awaits_keyframe:
                number += number > 0
                continue
            for timestamp, picture in self._decoder.decode(packet):
                decoded_at, frame_time = time.monotonic(), clock.time(timestamp, time.time() - lag)
                if lag < _ANALYSIS_LAG_SECONDS:
                    yield Frame(number, frame_time, picture)
                number += 1
