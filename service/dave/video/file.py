"""A recording, local or over HTTP. It waits for its reader and loses no frame."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import av

from dave.schema.address import scheme_of
from dave.video.clock import FileClock
from dave.video.decoder import Decoder, Packet
from dave.video.errors import NotVideoError, diagnose
from dave.video.frames import Frame, Recording

_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)  # Recorders without a clock write 1904 or 1970.


def _start_of(address: str, container: av.container.InputContainer) -> float:
    with suppress(KeyError, ValueError):
        created = datetime.fromisoformat(container.metadata["creation_time"])
        if (created := created.replace(tzinfo=created.tzinfo or UTC)) > _EARLIEST:
            return created.timestamp()
    return round(time.time() if scheme_of(address) else Path(address).stat().st_mtime, 3)


class FileSource:
    def __init__(self, address: str, container: av.container.InputContainer, decoder: Decoder) -> None:
        self._address, self._container, self._decoder = address, container, decoder
        stream = decoder.stream
        fps = float(stream.guessed_rate or stream.average_rate or 25)
        estimate = round((container.duration or 0) / av.time_base * fps)
        self.recording = Recording(_start_of(address, container), fps, stream.frames or estimate or None)

    def __iter__(self) -> Iterator[Frame]:
        clock, number = FileClock(self.recording.fps), 0
        for packet in self._packets():
            for timestamp, picture in self._decoder.decode(packet):
                yield Frame(number, self.recording.start + clock.offset(timestamp), picture)
                number += 1
        if not number:
            raise NotVideoError(self._address, "none of its frames can be decoded")
        if self._decoder.failures and not self.recording.damage:
            self.recording.damage = f"damaged frames were left out: {self._decoder.failures}"

    def _packets(self) -> Iterator["Packet | None"]:
        stream, read, cut_off = self._decoder.stream, 0, False
        try:
            for packet in self._container.demux(stream):
                if packet.size:
                    read += 1
                    yield packet
        except av.FFmpegError as error:
            if scheme_of(self._address) or not isinstance(error, av.InvalidDataError | av.EOFError):
                raise diagnose(self._address, error) from None
            cut_off = True
        # Only MP4's count of frames is exact enough to miss a second by.
        short = "mp4" in self._container.format.name and read < stream.frames - self.recording.fps
        if cut_off or short:
            self.recording.damage = f"the file is cut off after {read} frames"
        yield None
