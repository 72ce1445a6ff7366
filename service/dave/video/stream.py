"""A live stream. Under overload it gives the newest frame and drops the others, so latency does not grow.

A thread does nothing but take packets off the network and note when they came. That makes the lag a measured
quantity, and keeps it out of socket buffers, where it would build up unseen.
"""

import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import repeat
from typing import NamedTuple

import av

from dave.schema import metrics
from dave.video.clock import Playout, StreamClock
from dave.video.decoder import Decoder, Packet, decoding_time
from dave.video.errors import SILENCE_SECONDS, NotVideoError, SourceError
from dave.video.frames import Frame
from dave.video.reception import WAIT_SECONDS, Reception
from dave.video.rtp import noting_losses

_BURST_SECONDS = 0.4
"""Frames that come in a bunch are all given. A reader that has had no rest for longer than this is behind."""
_DECODING_LAG_SECONDS = 2.0
"""Beyond this even decoding is too slow, and everything is dropped up to a fresh keyframe."""
_MAX_PACKETS = 2000
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "h264", "hevc", "_pipe")
"""These carry no timestamps. FFmpeg makes some up, as if at 25 frames a second."""
_UNDECODABLE_SECONDS = 30


class _Arrival(NamedTuple):
    packet: "Packet | None"
    """None flushes the decoder."""
    time: float
    """Monotonic. For HLS it is when the packet is to be played, which may be yet to come."""
    incomplete: bool = False


class StreamSource:
    """The thread that reads the container also closes `connection`, which holds it."""

    recording = None

    def __init__(
        self,
        address: str,
        container: av.container.InputContainer,
        decoder: Decoder,
        reception: Reception,
        connection: ExitStack,
        segment_seconds: float = 0,
    ) -> None:
        self._address, self._decoder, self._reception = address, decoder, reception
        self._packets: queue.Queue[_Arrival | SourceError] = queue.Queue(_MAX_PACKETS)
        self._closed = self._interrupted = False
        self._timestamped = not container.format.name.endswith(_UNTIMED_FORMATS)
        self.codec, self.fps = decoder.codec, decoder.fps if self._timestamped and (decoder.fps or 0) <= 240 else None
        self._playout = Playout(segment_seconds) if segment_seconds else None
        self._patience = max(SILENCE_SECONDS, 1.5 * segment_seconds)
        self._silent = SourceError(address, f"no frame has come for {self._patience:.0f} s")
        decoder.expect_losses()
        self._pending: deque[_Arrival] = deque()
        self._rested_at = self._given_at = self._decoded_at = self._waited_at = time.monotonic()
        self._reader = threading.Thread(target=self._read, args=(container, connection), daemon=True)
        self._reader.start()

    def interrupt(self) -> None:
        self._interrupted = True

    def close(self) -> None:
        self._closed = True
        self._pending.clear()
        with suppress(queue.Empty):
            while True:
                self._packets.get_nowait()
        self._reader.join(0.5)

    def _read(self, container: av.container.InputContainer, connection: ExitStack) -> None:
        arrived, end = time.monotonic(), SourceError(self._address, "the stream ended, or its connection broke")
        packets = container.demux(self._decoder.stream)
        checked = container.format.name == "rtsp" and self._decoder.threads == 1
        try:
            with connection, suppress(av.FFmpegError):
                for packet, incomplete in noting_losses(packets) if checked else zip(packets, repeat(False)):
                    if self._closed:
                        return
                    if packet.size:
                        arrived = time.monotonic()
                        arrived = self._playout.due(decoding_time(packet), arrived) if self._playout else arrived
                        self._packets.put(_Arrival(packet, arrived, incomplete))
        except SourceError as error:
            end = error
        if not (silent := time.monotonic() - arrived >= self._patience):
            self._packets.put(_Arrival(None, arrived))  # The decoder still holds the last few frames.
        self._packets.put(self._silent if silent else end)

    def _arrivals(self) -> Iterator[tuple[_Arrival, list["Packet"]]]:
        """Each packet when it is due, with the newer ones that are waiting behind it."""
        pending, silent, heard, end = self._pending, 0.0, time.monotonic(), None
        while not self._interrupted:
            now = time.monotonic()
            if now - self._waited_at >= WAIT_SECONDS:
                self._waited_at = now
                self._reception.waiting(WAIT_SECONDS)
            elif not end and (not pending or (pending[-1].time <= now and not self._packets.empty())):
                resting = self._packets.empty()
                try:
                    item = self._packets.get(timeout=WAIT_SECONDS)
                except queue.Empty:
                    # Time in which this whole process was held up is no silence of the camera's.
                    silent, heard = silent + min(time.monotonic() - heard, 1), time.monotonic()
                    if silent >= self._patience - WAIT_SECONDS:
                        raise self._silent from None
                    continue
                silent, heard = 0, time.monotonic()
                self._rested_at = heard if resting else self._rested_at
                if isinstance(item, SourceError):
                    end = item
                else:
                    pending.append(item)
            elif end and not pending:
                raise end
            elif pending[0].time > now:
                time.sleep(min(pending[0].time - now, WAIT_SECONDS))
                self._rested_at = heard = time.monotonic()
            else:
                yield pending.popleft(), [packet for packet, due, _ in pending if packet is not None and due <= now]

    def _first_lag(self, packet: "Packet | None", lag: float) -> float:
        """The first packets waited unseen while the stream was opened, and came all at once.

        A clock that began late would run fast for many seconds to catch up, and so would every vehicle.
        """
        newest, arrived, _ = self._pending[-1] if self._pending else _Arrival(None, 0)
        if (last := decoding_time(newest)) is None:
            return lag
        waited = time.monotonic() - arrived + last - (decoding_time(packet) or 0)
        return waited if lag < waited < _DECODING_LAG_SECONDS else lag

    def __iter__(self) -> Iterator[Frame]:
        decoder, reception, clock = self._decoder, self._reception, StreamClock()
        number, owed, began, fresh = -1, False, False, False
        # Frames that follow a missing or damaged one come out gray or smeared, up to the next keyframe.
        awaits_keyframe, damaged = True, False

        def offer(seconds: float) -> None:
            """A frame that is wanted is owed to the reader. If one still is when the next is wanted, it is dropped."""
            nonlocal owed
            if reception.admit(seconds):
                if owed:
                    reception.count(metrics.FRAMES_DROPPED)
                owed = True

        for (packet, arrived, incomplete), newer in self._arrivals():
            now = time.monotonic()
            lag, behind = now - arrived, bool(newer) and now - self._rested_at > _BURST_SECONDS
            stamp = decoder.showing_time(packet) if self._timestamped else None
            place, number = arrived if stamp is None else stamp, number + (packet is not None and number >= 0)
            if lag > _DECODING_LAG_SECONDS or (behind and any(each.is_keyframe for each in newer)):
                awaits_keyframe, self._decoded_at = True, now
            elif awaits_keyframe and packet is not None and packet.is_keyframe:
                awaits_keyframe = damaged = False
                number = max(number, 0)
                decoder.reset()
            if now - self._decoded_at > _UNDECODABLE_SECONDS:
                cause = f"nothing in the stream could be decoded for {_UNDECODABLE_SECONDS} s"
                raise NotVideoError(self._address, cause)
            if awaits_keyframe:
                if damaged:
                    reception.count(metrics.FRAMES_DAMAGED)
                elif began:
                    offer(place)
                continue
            decoded = decoder.decode(packet, dispensable=reception.is_early(place))
            if decoder.smeared or incomplete:
                awaits_keyframe = damaged = True
                reception.count(metrics.FRAMES_DAMAGED)
                continue
            for index, picture in enumerate(decoded):
                self._decoded_at, waited, number = time.monotonic(), lag, number + (index > 0 or packet is None)
                reception.count(metrics.FRAMES_DECODED)
                if not index:
                    reception.meter.observe(metrics.STAGE_SECONDS, self._decoded_at - now, "", "decode")
                stamp = decoder.showing_time(picture) if self._timestamped else None
                if not began and self._timestamped:  # RTP's time starts at zero, but its first packet may not say so.
                    stamp, waited = stamp or 0, self._first_lag(packet, lag)
                began, frame_time = True, clock.time(stamp, time.time() - waited - (time.monotonic() - now))
                offer(arrived if stamp is None else stamp)
                # Where decoding alone takes all the time, no frame is ever the newest.
                starved = now - self._given_at > _BURST_SECONDS > lag
                fresh |= bool(picture.key_frame)
                if owed and (starved or not behind):
                    yield Frame(number, frame_time, decoder.planes(picture), arrived, fresh)
                    owed = fresh = False
                    self._given_at = self._waited_at = self._decoded_at = time.monotonic()
