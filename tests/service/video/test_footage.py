"""Ordinary footage gives the same vehicles as a clean copy."""

from fractions import Fraction

import av
import numpy as np
import pytest
from tests.rig.footage import FPS, ROAD

from dave.pipeline.search import search
from dave.schema.camera import Scope
from dave.video.source import open_source
from dave_models.boxes import iou

SECONDS = 2
FAST = {"libx264": {"preset": "ultrafast"}, "libsvtav1": {"preset": "12"}, "libvpx-vp9": {"deadline": "realtime"}}


def encode(path, codec="libx264", *, size=(640, 360), layout="yuv420p", turn=0, aspect=1, sound=False, fields=False):
    picture = ROAD.render(SECONDS)
    if fields:
        picture[1::2] = ROAD.render(SECONDS + 0.1)[1::2]
    with av.open(str(path), "w") as container:
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        stream = container.add_stream(codec, FPS, FAST.get(codec, {}) | ({"flags": "+ildct+ilme"} if fields else {}))
        stream.width, stream.height, stream.pix_fmt, stream.bit_rate = *size, layout, 20 * size[0] * size[1]
        stream.codec_context.sample_aspect_ratio, stream.codec_context.thread_count = Fraction(aspect), 1
        if turn:
            stream.set_display_rotation(turn)
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(picture, -turn // 90)), format="bgr24")
        container.mux([*stream.encode(frame), *stream.encode()])
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            container.mux([*audio.encode(silence), *audio.encode()])
    return path


def vehicles(path, models):
    with open_source(str(path)) as source:
        (frame,) = source
    assert frame.picture.width / frame.picture.height == pytest.approx(16 / 9, rel=0.01)
    return search(models.detector, frame.picture, Scope())


@pytest.mark.parametrize(
    ("name", "options"),
    {
        "mjpeg-full-range.avi": {"codec": "mjpeg", "layout": "yuvj422p"},
        "vp9-odd-size.webm": {"codec": "libvpx-vp9", "size": (641, 361)},
        "av1.mkv": {"codec": "libsvtav1"},
        "ten-bits.mkv": {"layout": "yuv422p10le"},
        "rotated.mp4": {"size": (360, 640), "turn": 90},
        "anamorphic.mp4": {"size": (320, 360), "aspect": 2},
        "interlaced.ts": {"fields": True},
        "4k.mp4": {"size": (3840, 2160)},
        "sound-first.mkv": {"sound": True},
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_same_vehicles_are_found(tmp_path, models, name, options):
    clean, other = vehicles(encode(tmp_path / "a.mp4"), models), vehicles(encode(tmp_path / name, **options), models)
    for sure, rest in ((clean[clean.scores > 0.7], other), (other[other.scores > 0.7], clean)):
        assert len(sure) > 1
        assert iou(sure.boxes, rest[rest.scores > 0.5].boxes).max(1).min() > 0.8
