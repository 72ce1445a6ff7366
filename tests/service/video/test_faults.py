"""What networks and cameras do to a stream."""

import gc
import socket
import threading
import time
from collections import Counter
from fractions import Fraction
from itertools import count, islice, pairwise
from urllib.parse import quote

import av
import numpy as np
import psutil
import pytest
from tests.rig.faults import FaultyProxy
from tests.rig.rtsp import AWKWARD_PASSWORD
from tests.rig.waiting import wait_for

from dave.schema import metrics
from dave.schema.camera import Camera
from dave.video.errors import SourceError
from dave.video.h264 import Continuity
from dave.video.probe import probe
from dave.video.reception import Reception
from dave.video.source import open_source

FPS, FRAMES = 50, 40
NOISE = np.random.default_rng(0).integers(30, 220, (FRAMES, 18, 32), np.uint8)
PICTURES = (NOISE // 3 + NOISE[0] // 3 * 2).repeat(8, 1).repeat(8, 2)
"""Each builds on the last, and is several RTP packets long."""


def film(path, codec="libx264", sizes=((256, 144),), gop=10, **more):
    """As a camera encodes, with its headers before each keyframe."""
    options = {"g": str(gop), "bf": "0", "crf": "5", "preset": "ultrafast", "x265-params": "log-level=none:pools=1"}
    options |= more
    with av.open(str(path), "w") as container:
        stream, numbers = container.add_stream(codec, FPS, dict(options)), count()
        stream.width, stream.height = sizes[0]
        for width, height in sizes:
            encoder = av.CodecContext.create(codec, "w")
            encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
            encoder.time_base, encoder.options, encoder.thread_count = Fraction(1, FPS), options, 1
            for picture in [*PICTURES, None]:
                frame = None if picture is None else av.VideoFrame.from_ndarray(picture, format="gray")
                for packet in encoder.encode(frame and frame.reformat(width, height, "yuv420p")):
                    packet.stream, packet.pts = stream, next(numbers)
                    packet.dts = packet.pts
                    container.mux(packet)
    return path


@pytest.fixture(scope="module")
def camera(rtsp, tmp_path_factory):
    with rtsp.camera(film(tmp_path_factory.mktemp("faults") / "a.ts"), "public/faults"):
        yield "public/faults"


def watch(url, frames, reception=None):
    with open_source(url, reception=reception) as source:
        return list(islice(source, frames))


def error_of(frame):
    """Gray levels by which its worst spot is off the picture that it is most like."""
    luma = frame.picture.resized(256, 144).to_bgr()[4::8, 4::8, 1].astype(int)
    return np.abs(PICTURES[:, 4::8, 4::8] - luma).max((1, 2)).min()


def counted(reception, metric):
    return reception.meter.amounts[metric.name, ""]


def some_packets_lost():
    packets = Counter()

    def tamper(packet):
        packets[stamp := packet[4:8]] += 1
        return None if len(packets) % 23 == 14 and packets[stamp] == 2 else packet

    return tamper


def whole_frames_lost():
    """As a relay loses them, which leaves no gap in the packets' numbers."""
    stamps, numbers = {}, count()

    def tamper(packet):
        lost = stamps.setdefault(packet[4:8], len(stamps)) % 23 == 14
        return None if lost else packet[:2] + next(numbers).to_bytes(2) + packet[4:]

    return tamper


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("loss", [some_packets_lost, whole_frames_lost])
def test_no_gray_or_smeared_frame_comes_of_joining_late_or_losing_packets(rtsp, tmp_path, codec, loss):
    path, reception = f"public/{codec}-{loss.__name__}", Reception()
    with rtsp.camera(film(tmp_path / "a.ts", codec), path), FaultyProxy(rtsp.port, loss()) as proxy:
        frames = watch(rtsp.url(path, port=proxy.port), 50, reception)
    assert max(map(error_of, frames)) < 8
    assert counted(reception, metrics.FRAMES_DAMAGED) > 0


def keyframes_cut_short():
    """As a camera does whose buffer is too small for them."""
    return lambda packet: packet[: 14 + len(packet[14:]) // 2] if packet[12:14] == b"\x7c\x45" else packet


def packets_misnumbered():
    return lambda packet: packet[:2] + (2 * int.from_bytes(packet[2:4]) % 2**16).to_bytes(2) + packet[4:]


@pytest.mark.parametrize("flaw", [keyframes_cut_short, packets_misnumbered])
def test_a_stream_that_is_flawed_at_every_keyframe_still_gives_frames(rtsp, camera, flaw):
    with FaultyProxy(rtsp.port, flaw()) as proxy:
        frames = watch(rtsp.url(camera, port=proxy.port), 30, reception := Reception())
    assert np.median(np.diff([frame.number for frame in frames])) == 1
    assert counted(reception, metrics.FRAMES_DAMAGED) > 0


def test_a_slow_reader_is_not_blinded_by_a_stream_that_refreshes_gradually(rtsp, tmp_path):
    path, numbers = film(tmp_path / "a.ts", gop=15, **{"intra-refresh": "1"}), []
    with rtsp.camera(path, "public/gradual"), open_source(rtsp.url("public/gradual")) as source:
        for frame in islice(source, 40):
            numbers.append(frame.number)
            time.sleep(3 / FPS)
    assert (np.diff(numbers) >= 12).sum() <= 3


def test_the_resolution_may_change_in_mid_stream(rtsp, tmp_path):
    with rtsp.camera(film(tmp_path / "a.ts", sizes=[(256, 144), (512, 288)]), "public/sizes"):
        frames = watch(rtsp.url("public/sizes"), 60)
    assert {frame.picture.width for frame in frames} == {256, 512}
    assert max(map(error_of, frames)) < 8  # So all is where it was, in 0..1 of the picture.


@pytest.mark.parametrize("leap", [90_000 * 3600, -90_000 * 3600, None], ids=["forwards", "backwards", "standing"])
def test_timestamps_that_leap_or_stand_still_give_times_that_do_neither(rtsp, camera, leap):
    stamps = {}

    def tamper(packet):
        stamp = int.from_bytes(packet[4:8])
        leaps = stamps.setdefault(stamp, len(stamps)) // 12
        stamp = min(stamps) if leap is None else stamp + leaps * leap
        return packet[:4] + (stamp % 2**32).to_bytes(4) + packet[8:]

    began = time.time()
    with FaultyProxy(rtsp.port, tamper) as proxy:
        times = [frame.time for frame in watch(rtsp.url(camera, port=proxy.port), 30)]
    assert all(a < b for a, b in pairwise([began - 1, *times, time.time() + 1]))
    assert times[-1] - times[0] > 15 / FPS


def test_a_slow_reader_gets_the_newest_frame_and_the_others_are_counted(rtsp, camera):
    reception, numbers, lags = Reception(), [], []
    with open_source(rtsp.url(camera), reception=reception) as source:
        for frame in islice(source, 20):
            numbers.append(frame.number)
            lags.append(time.monotonic() - frame.arrived)
            time.sleep(4 / FPS)
    assert counted(reception, metrics.FRAMES_DROPPED) == numbers[-1] + 1 - len(numbers) > 20
    assert min(lags[10:]) < max(lags[:10])


def test_a_reader_that_is_held_up_once_gets_some_of_the_frames_meanwhile(rtsp, camera):
    def longest_hole(frames):
        *_, last = islice(frames, 20)
        time.sleep(1)
        return np.diff([frame.number for frame in [last, *islice(frames, 10)]]).max()

    with open_source(rtsp.url(camera)) as source:
        frames = iter(source)
        assert any(longest_hole(frames) < FPS / 4 for _ in range(5))


def test_frames_beyond_max_fps_are_left_out_and_not_counted_as_dropped(rtsp, camera):
    frames = watch(rtsp.url(camera), 8, reception := Reception(max_fps=10))
    assert np.median(np.diff([frame.number for frame in frames])) == 5
    assert counted(reception, metrics.FRAMES_DROPPED) < 8


def test_a_hundred_broken_connections_leave_no_thread_file_or_memory_behind(rtsp, tmp_path):
    process = psutil.Process()

    def reconnect(times):
        for _ in range(times):
            with open_source(rtsp.url("public/often", port=proxy.port)) as source:
                next(frames := iter(source))
                proxy.cut()
                with pytest.raises(SourceError, match="connection broke"):
                    list(frames)
        gc.collect()
        return process.num_fds(), threading.active_count(), process.memory_info().rss

    with rtsp.camera(film(tmp_path / "a.ts", gop=1), "public/often"), FaultyProxy(rtsp.port) as proxy:
        (files, threads, memory), (*_, memory_after) = reconnect(10), reconnect(100)
        wait_for(lambda: process.num_fds() <= files and threading.active_count() <= threads, "files and threads to end")
    assert memory_after - memory < 10e6


def test_a_password_may_hold_anything(rtsp, tmp_path):
    with rtsp.camera(film(tmp_path / "a.ts"), "private/awkward"):
        apart = Camera(id="a", url=rtsp.url("private/awkward"), username="awkward", password=AWKWARD_PASSWORD)
        within = Camera(id="a", url=apart.url.replace("//", f"//awkward:{quote(AWKWARD_PASSWORD, '')}@"))
        assert all(watch(each.source, 1) for each in (apart, within))


@pytest.mark.parametrize("layout", ["bframes=0", "bframes=3:b-pyramid=normal:open-gop=1", "slices=3:interlaced=1"])
def test_a_whole_h264_stream_has_no_gap_and_one_without_its_second_frame_has(tmp_path, layout):
    with av.open(film(tmp_path / "a.h264", gop=30, **{"x264-params": f"{layout}:scenecut=0"})) as container:
        packets = [(bytes(packet), packet.is_keyframe) for packet in container.demux() if packet.size]

    def gaps(packets):
        continuity = Continuity(b"")
        return sum(not continuity.follows(data, is_keyframe=key) for data, key in packets)

    assert (gaps(packets), gaps(packets[:1] + packets[2:])) == (0, 1)


def test_an_unknown_name_is_told_from_other_failures(monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(SourceError, match=r"me:\*\*\*@localhost:1/a: the host name is not known to DNS"):
        probe("rtsp://me:hunter2@localhost:1/a")


def test_a_probe_gives_a_picture_or_gives_up_in_time(rtsp, camera):
    found = probe(rtsp.url(camera))
    assert (found.width, found.height, found.codec, found.recording) == (256, 144, "h264", False)
    with FaultyProxy(rtsp.port) as proxy:
        proxy.flowing.clear()
        with pytest.raises(SourceError, match=r"no picture came in 0\.2 s"):
            probe(rtsp.url(camera, port=proxy.port), timeout_seconds=0.2)
