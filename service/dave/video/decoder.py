"""Packets to pictures."""

import logging
from typing import Any, TypeAlias

import av

from dave.schema.address import masked
from dave.video.errors import NotVideoError
from dave.video.frames import planes_of
from dave.video.h264 import Continuity
from dave_models.engines.base import Device
from dave_models.planes import Planes

Packet: TypeAlias = "av.Packet[Any]"
_MOST_THREADS = 8
"""Each holds a frame, and with these the decoder is no longer the slowest step."""

log = logging.getLogger(__name__)


def decoding_time(packet: "Packet | None") -> float | None:
    return (
        None if packet is None or packet.dts is None or not packet.time_base else float(packet.dts * packet.time_base)
    )


class Decoder:
    """Copies what it needs of the stream, so that it may outlive the container."""

    def __init__(self, address: str, container: av.container.InputContainer, threads: int, device: Device) -> None:
        videos = [each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic]
        if not videos:
            raise NotVideoError(address, "it has no video track")
        self.stream = max(videos, key=lambda each: each.width * each.height if each.codec_context else -1)
        if self.stream.codec_context is None:
            raise NotVideoError(address, "its video codec is not one that FFmpeg can decode; use H.264 or H.265")
        self._codec = self.stream.codec_context
        self.threads = threads
        self._codec.thread_count, self._codec.thread_type = min(threads, _MOST_THREADS), "AUTO"
        self._time_base = float(self.stream.time_base or 0)
        self._pixel_aspect = float(self.stream.sample_aspect_ratio or 1)
        self.codec: str = self._codec.codec.canonical_name
        self.fps = float(self.stream.guessed_rate or self.stream.average_rate or 0) or None
        self._intra_only, self._skipping = self._codec.codec.intra_only, False
        self._size: tuple[int, int] | None = None
        self._shown, self._device = masked(address), device
        self._continuity: Continuity | None = None
        self.failures = 0
        self.smeared = False
        """Whether the last `decode` showed that a frame which others depend on was damaged or lost."""

    def expect_losses(self) -> None:
        """Call it before the first packet of a live stream."""
        if self.codec == "h264":
            self._continuity = Continuity(self._codec.extradata or b"")
        elif self.codec == "hevc":
            self._codec.options = {**self._codec.options, "flags": "+output_corrupt"}

    def decode(self, packet: "Packet | None", *, dispensable: bool = False) -> list[av.VideoFrame]:
        """None flushes. Damaged frames are counted and left out. One that is dispensable is skipped if it can be."""
        self.smeared = False
        if dispensable and self._intra_only:
            return []
        if packet is not None and self._continuity:
            self.smeared = not self._continuity.follows(memoryview(packet), is_keyframe=packet.is_keyframe)
        if dispensable != self._skipping:
            self._skipping, self._codec.skip_frame = dispensable, "NONREF" if dispensable else "DEFAULT"
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.failures += 1
            return []
        whole = [frame for frame in frames if not frame.is_corrupt]
        self.failures += len(frames) - len(whole)
        self.smeared |= len(whole) < len(frames)
        return whole

    def reset(self) -> None:
        """Before a keyframe that does not follow on from the last packet."""
        self._codec.flush_buffers()

    def showing_time(self, item: "av.VideoFrame | Packet | None") -> float | None:
        return None if item is None or item.pts is None else item.pts * self._time_base

    def planes(self, frame: av.VideoFrame) -> Planes:
        if self._size != (size := (frame.width, frame.height)):
            if self._size:  # What the container said was about the first size.
                self._pixel_aspect = float(self._codec.sample_aspect_ratio or 1)
            self._size = size
            if self._device == "cuda" and frame.format.name != "cuda":
                log.warning("%s: NVDEC cannot take this %s video, so the CPU decodes it", self._shown, self.codec)
        return planes_of(frame, self._pixel_aspect)
