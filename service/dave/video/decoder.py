"""Packets to pictures."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import av

from dave.video.errors import NotVideoError
from dave.video.frames import planes_of
from dave_models.planes import Planes

Packet: TypeAlias = "av.Packet[Any]"
_MOST_THREADS = 8
"""Each holds a frame, and with these the decoder is no longer the slowest step."""


class Decoder:
    """Copies what it needs of the stream, so that it may outlive the container."""

    def __init__(self, address: str, container: av.container.InputContainer, threads: int) -> None:
        videos = [each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic]
        if not videos:
            raise NotVideoError(address, "it has no video track")
        self.stream = max(videos, key=lambda each: each.width * each.height if each.codec_context else -1)
        if self.stream.codec_context is None:
            raise NotVideoError(address, "its video codec is not one that FFmpeg can decode; use H.264 or H.265")
        self._codec = self.stream.codec_context
        self._codec.thread_count, self._codec.thread_type = min(threads, _MOST_THREADS), "AUTO"
        self._time_base = float(self.stream.time_base or 0)
        self._pixel_aspect = float(self.stream.sample_aspect_ratio or 1)
        self.codec: str = self._codec.codec.canonical_name
        self.fps = float(self.stream.guessed_rate or self.stream.average_rate or 0) or None
        self.failures = 0

    def decode(self, packet: "Packet | None") -> Iterator[tuple[float | None, Planes]]:
        """Each picture with its timestamp in seconds. None flushes. Damaged frames are counted and left out."""
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.failures += 1
            return
        for frame in frames:
            if frame.is_corrupt:
                self.failures += 1
            else:
                yield None if frame.pts is None else frame.pts * self._time_base, planes_of(frame, self._pixel_aspect)
