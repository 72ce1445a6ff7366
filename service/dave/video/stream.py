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
from dave.video.errors import SILENCE_SECONDS, NotVideoError, SourceError
from dave.video.frames import Frame

_ANALYSIS_LAG_SECONDS = 0.4
"""A frame that has waited longer is decoded, as later frames need it, and dropped."""
_DECODING_LAG_SECONDS = 2.0
"""Beyond this even decoding is too slow, and everything is dropped up to a fresh keyframe."""
_MAX_PACKETS = 1000
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "h264", "hevc", "_pipe")
"""These carry no timestamps. FFmpeg makes some up, as if at 25 frames a second."""
_UNDECODABLE_SECONDS = 30
_POLL_SECONDS = 0.25
_SILENT = f"no frame has come for {SILENCE_SECONDS} s"


class StreamSource:
    """Owns the container: the thread that reads it closes it."""

    recording = None

    def __init__(self, address: str, container: av.container.InputContainer, decoder: Decoder) -> None:
        self._address, self._decoder = address, decoder
        self.codec, self.fps = decoder.codec, decoder.fps
        self._packets: queue.Queue[tuple[Packet | None, float] | SourceError] = queue.Queue(_MAX_PACKETS)
        self._closed, self._interrupted = threading.Event(), False
        self._timestamped = not container.format.name.endswith(_UNTIMED_FORMATS)
        self._newest: tuple[Packet, float] | None = None
        self._reader = threading.Thread(target=self._read, args=(container,), daemon=True)
        self._reader.start()

    def interrupt(self) -> None:
        self._interrupted = True

    def close(self) -> None:
        self._closed.set()
        with suppress(queue.Empty):
            while True:
                self._packets.get_nowait()
        self._reader.join(0.5)

    def _read(self, container: av.container.InputContainer) -> None:
        arrived = time.monotonic()
        # HLS delivers seconds of video at once, which would look like lag unless it is played out in real time.
        pace = StreamClock() if container.format.name == "hls" else None
        with container, suppress(av.FFmpegError):
            for packet in container.demux(self._decoder.stream):
                if pace and packet.dts is not None and packet.time_base:
                    self._closed.wait(pace.time(float(packet.dts * packet.time_base), time.time()) - time.time())
                if self._closed.is_set():
                    return
                if packet.size:
                    self._newest = packet, (arrived := time.monotonic())
                    self._packets.put(self._newest)
        if not (silent := time.monotonic() - arrived >= SILENCE_SECONDS):
            self._packets.put((None, arrived))  # The decoder still holds the last few frames.
        self._packets.put(
            SourceError(self._address, _SILENT if silent else "the stream ended, or its connection broke")
        )

    def _arrivals(self) -> Iterator[tuple["Packet | None", float]]:
        """Each packet, and for how many seconds it has waited."""
        silent = 0.0
        while not self._interrupted:
            try:
                item = self._packets.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if (silent := silent + _POLL_SECONDS) >= SILENCE_SECONDS:
                    raise SourceError(self._address, _SILENT) from None
                continue
            if isinstance(item, SourceError):
                raise item
            silent = 0
            yield item[0], time.monotonic() - item[1]

    def _first_lag(self, packet: "Packet | None", lag: float) -> float:
        """The first packets waited unseen while the stream was opened, and came all at once.

        A clock that began late would run fast for many seconds to catch up, and so would every vehicle.
        """
        newest, arrived = self._newest or (None, 0)
        if packet is None or newest is None or newest.dts is None or not newest.time_base:
            return lag
        waited = time.monotonic() - arrived + float((newest.dts - (packet.dts or 0)) * newest.time_base)
        return waited if lag < waited < _DECODING_LAG_SECONDS else lag

    def __iter__(self) -> Iterator[Frame]:
        clock, number, decoded_at = StreamClock(), 0, time.monotonic()
        # Frames that follow a missing keyframe come out gray or smeared.
        awaits_keyframe = True
        for packet, lag in self._arrivals():
            if lag > _DECODING_LAG_SECONDS:
                awaits_keyframe, decoded_at = True, time.monotonic()
            elif packet is not None and packet.is_keyframe:
                awaits_keyframe = False
            if time.monotonic() - decoded_at > _UNDECODABLE_SECONDS:
                raise NotVideoError(
                    self._address, f"nothing in the stream could be decoded for {_UNDECODABLE_SECONDS} s"
                )
            if awaits_keyframe:
                number += number > 0
                continue
            for timestamp, picture in self._decoder.decode(packet):
                decoded_at, waited = time.monotonic(), lag
                if not number and self._timestamped:  # RTP's time starts at zero, but its first packet may not say so.
                    timestamp, waited = timestamp or 0, self._first_lag(packet, lag)
                frame_time = clock.time(timestamp if self._timestamped else None, time.time() - waited)
                if lag < _ANALYSIS_LAG_SECONDS:
                    yield Frame(number, frame_time, picture)
                number += 1
