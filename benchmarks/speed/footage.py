"""One busy clip in other sizes and codecs, and as an empty road and a jam. Each is made once, and kept."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

_KBIT_AT_1080P = {"h264": 3000, "hevc": 2000}
_ENCODERS = {
    "h264": ("libx264", {"preset": "veryfast", "tune": "zerolatency"}),
    "hevc": ("libx265", {"preset": "ultrafast", "tune": "zerolatency", "x265-params": "log-level=none"}),
}
_SENSOR_NOISE_LEVELS = 3


@dataclass(frozen=True)
class Kind:
    height: int
    codec: str = "h264"
    traffic: str = "busy"
    every: int = 1
    """Only each so-manyth frame is kept."""


@dataclass(frozen=True)
class Clip:
    path: Path
    frames: int
    fps: float

    @classmethod
    def at(cls, path: Path) -> "Clip":
        with av.open(path) as container:
            video = container.streams.video[0]
            times = [float(packet.dts * video.time_base) for packet in container.demux(video) if packet.size]
        return cls(path, len(times), (len(times) - 1) / (times[-1] - times[0]))

    @property
    def seconds(self) -> float:
        return self.frames / self.fps

    def decoding_ms(self) -> float:
        """CPU time a frame, with nothing else done."""
        with av.open(self.path) as container:
            (video := container.streams.video[0]).thread_count = 1
            began = time.process_time()
            return 1000 / sum(1 for _ in container.decode(video)) * (time.process_time() - began)

    def repeated(self, laps: int, path: Path) -> "Clip":
        """The same packets again and again."""
        with av.open(path, "w") as output, av.open(self.path) as source:
            video = source.streams.video[0]
            stream, packets = output.add_stream_from_template(video), [p for p in source.demux(video) if p.size]
            for number, old in enumerate(packets * laps):
                packet = av.Packet(bytes(old))
                packet.stream, packet.time_base, packet.is_keyframe = stream, video.time_base, old.is_keyframe
                packet.dts = round(number / self.fps / video.time_base)
                packet.pts = packet.dts + old.pts - old.dts
                output.mux(packet)
        return Clip.at(path)


def _pictures(clip: Clip, traffic: str) -> Iterator[np.ndarray]:
    with av.open(clip.path) as container:
        frames = (frame.to_ndarray(format="bgr24") for frame in container.decode(video=0))
        if traffic == "busy":
            yield from frames
        elif traffic == "jam":  # Four times the vehicles.
            yield from (np.tile(cv2.resize(each, None, fx=0.5, fy=0.5), (2, 2, 1)) for each in frames)
        else:  # What stays put, with a sensor's noise.
            road = np.median([each for number, each in enumerate(frames) if number % 20 == 0], axis=0)
            noise = np.random.default_rng(0).normal(0, _SENSOR_NOISE_LEVELS, (7, *road.shape[:2], 1))
            stills = [(road + each).clip(0, 255).astype(np.uint8) for each in noise]
            yield from (stills[number % len(stills)] for number in range(clip.frames))


def variant(clip: Clip, kind: Kind, folder: Path) -> Clip:
    """Encoded as cameras do: no B-frames, and a keyframe every second."""
    height, codec, fps = kind.height, kind.codec, round(clip.fps / kind.every)
    if not (path := folder / f"{clip.path.stem}-{height}-{codec}-{fps}-{kind.traffic}.mp4").exists():
        folder.mkdir(parents=True, exist_ok=True)
        encoder, options = _ENCODERS[codec]
        with av.open(partial := path.with_suffix(".partial"), "w", format="mp4") as output:
            stream = output.add_stream(encoder, fps, options | {"g": str(fps)})
            stream.width, stream.height = height * 16 // 9, height
            stream.bit_rate = round(1000 * _KBIT_AT_1080P[codec] * (height / 1080) ** 1.5 / kind.every**0.5)
            for picture in islice(_pictures(clip, kind.traffic), None, None, kind.every):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
            output.mux(stream.encode())
        partial.replace(path)
    return Clip.at(path)
