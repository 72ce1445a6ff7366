"""A recording, local or over HTTP. It waits for its reader and loses no frame."""

import errno
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import av

from dave.schema import metrics
from dave.schema.address import scheme_of
from dave.schema.camera import plausible
from dave.video.clock import FileClock
from dave.video.decoder import Decoder, Packet
from dave.video.errors import NotVideoError, SourceError, diagnose
from dave.video.frames import Frame, Recording
from dave.video.reception import Reception

_DURATION_SLACK_SECONDS = 1.5
"""Sound may outlast the pictures, and some lengths are only estimates."""


def _created(container: av.container.InputContainer) -> float | None:
    with suppress(KeyError, ValueError):
        created = datetime.fromisoformat(container.metadata["creation_time"])
        return plausible(created.replace(tzinfo=created.tzinfo or UTC)).timestamp()
    return None


class FileSource:
    def __init__(
        self, address: str, container: av.container.InputContainer, decoder: Decoder, reception: Reception
    ) -> None:
        self._address, self._container, self._decoder, self._reception = address, container, decoder, reception
        self._remote, stream = bool(scheme_of(address)), decoder.stream
        self.codec, self.fps = decoder.codec, decoder.fps
        fps = decoder.fps or 25
        estimate = round((container.duration or 0) / av.time_base * fps)
        self.created = _created(container)
        """Unix seconds, if its metadata says."""
        start = self.created or round(time.time() if self._remote else Path(address).stat().st_mtime, 3)
        self.recording = Recording(start, fps, stream.frames or estimate or None)

    def stated_seconds(self) -> float:
        stream = self._decoder.stream
        stated = stream.duration * stream.time_base if stream.duration and stream.time_base else None
        return float(stated or (self._container.duration or 0) / av.time_base)

    def measure(self) -> float:
        """Its length in seconds. A file that states none is read through for it, and then has no frames left."""
        seconds = self.stated_seconds() or sum(packet is not None for packet in self._packets()) / self.recording.fps
        if not seconds:
            raise NotVideoError(self._address, "it has no frames")
        return seconds

    def interrupt(self) -> None:
        """A file never waits, so its reader can simply stop."""

    def seek(self, seconds: float) -> bool:
        """Make the next iteration begin at the keyframe at or before this offset, and count its frames from there.

        False where the file cannot seek, such as raw H.264 or a server that takes no range requests.
        """
        stream = self._decoder.stream
        try:
            self._container.seek((stream.start_time or 0) + round(seconds / (stream.time_base or 1)), stream=stream)
        except av.FFmpegError:
            return False
        return True

    def __iter__(self) -> Iterator[Frame]:
        clock, number, offset = FileClock(self.recording.fps), 0, 0.0
        for packet in self._packets():
            for picture in self._decoder.decode(packet):
                offset = clock.offset(self._decoder.showing_time(picture))
                self._reception.count(metrics.FRAMES_DECODED)
                if self._reception.admit(offset):
                    yield Frame(number, self.recording.start + offset, self._decoder.planes(picture))
                number += 1
        if not number:
            unseekable = " (an MP4 with its index at the end needs a server that takes range requests)"
            raise NotVideoError(self._address, f"none of its frames can be read{unseekable if self._remote else ''}")
        self.recording.damage = self._damage(offset + 1 / self.recording.fps)

    def _damage(self, seconds_read: float) -> str | None:
        if seconds_read < (seconds := self.stated_seconds()) - _DURATION_SLACK_SECONDS:
            return f"the file is cut off after {seconds_read:.0f} of its {seconds:.0f} s"
        return f"it is damaged in {self._decoder.failures} places" if self._decoder.failures else None

    def _packets(self) -> Iterator["Packet | None"]:
        stream, read = self._decoder.stream, 0
        try:
            for packet in self._container.demux(stream):
                if packet.size:
                    read += 1
                    yield packet
        except av.FFmpegError as error:
            # A server that states no length ends by hanging up, which FFmpeg reports as an error.
            complete = read >= stream.frames and (self._container.size or 0) <= 0 and error.errno == errno.EIO
            if self._remote and read and not complete:
                raise SourceError(self._address, f"the download broke off after {read} frames") from None
            if not self._remote and not isinstance(error, av.InvalidDataError | av.EOFError):
                raise diagnose(self._address, error) from None
            self._decoder.failures += not self._remote
        yield None
