"""Opening any source."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import av

from dave.schema.address import DEMO_SCHEME, checked, scheme_of, with_login
from dave.video.decoder import Decoder
from dave.video.demo import DemoSource
from dave.video.errors import SILENCE_SECONDS, TIMED_OUT, SourceError, diagnose
from dave.video.file import FileSource
from dave.video.frames import Source
from dave.video.stream import StreamSource

# No playlist format is among these, so a file cannot point at other files; nor is text, which FFmpeg would "play".
_FILE_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,dhav,nut,ivf,obu,h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe"
)
_LOCAL = {"protocol_whitelist": "file", "format_whitelist": _FILE_FORMATS}
_PROTOCOLS = "rtsp,rtsps,rtmp,rtmps,srt,http,https,httpproxy,rtp,srtp,udp,tcp,tls,crypto"
_REMOTE = {"protocol_whitelist": _PROTOCOLS, "seg_max_retry": "3"}
# The session description already names the codec, and default probing would take five seconds.
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "1", "fpsprobesize": "0"}
_TRIAL_SECONDS, _BURST_SECONDS = 1, 20


def _open(address: str) -> av.container.InputContainer:
    if scheme := scheme_of(address):
        target, options = address, _REMOTE | (_RTSP if scheme.startswith("rtsp") else {})
    elif Path(address).exists() and not Path(address).is_file():
        raise SourceError(address, "not a file")
    else:
        target, options = f"file:{address}", _LOCAL
    began, timeout = time.monotonic(), SILENCE_SECONDS if scheme else None
    try:
        return av.open(target, container_options=options, metadata_errors="replace", timeout=timeout)
    except av.FFmpegError as error:
        if timeout and time.monotonic() - began >= timeout:  # RTSP reports that as invalid data.
            raise SourceError(address, TIMED_OUT) from None
        raise diagnose(address, error) from None


def _outruns_the_clock(container: av.container.InputContainer) -> bool:
    """Whether far more video comes at once than a live server keeps for a newcomer, or all of it does."""
    began, times = time.monotonic(), []
    with suppress(av.FFmpegError):
        for packet in container.demux(video=0):
            if packet.dts is not None and packet.time_base:
                times.append(float(packet.dts * packet.time_base))
            if times and (times[-1] - times[0] > _BURST_SECONDS or time.monotonic() - began > _TRIAL_SECONDS):
                return times[-1] - times[0] > _BURST_SECONDS
    return bool(times) and times[-1] - times[0] > 2 * (time.monotonic() - began) + _TRIAL_SECONDS


def _is_recording(address: str, container: av.container.InputContainer) -> bool | None:
    """None where it cannot be told without reading: a download of unknown length looks like a live stream."""
    if (scheme := scheme_of(address)) not in ("http", "https"):
        return not scheme
    if container.duration or container.format.name in ("hls", "dash", "mpjpeg"):
        return bool(container.duration)
    return (container.size or 0) > 0 or (None if container.streams.video else False)


@contextmanager
def open_source(address: str, *, threads: int = 1) -> Iterator[Source]:
    """The frames of a URL or a file. Failures, on opening or later, are `SourceError`s."""
    try:
        address = with_login(checked(address))
    except ValueError as error:
        raise SourceError(address, str(error)) from None
    if scheme_of(address) == DEMO_SCHEME:
        if not (seed := address.partition("://")[2]).isdecimal():
            raise SourceError(address, "expected the number of a road, as in demo://0")
        yield DemoSource(int(seed))
        return
    with ExitStack() as cleanup:
        container = cleanup.enter_context(_open(address))
        if (recording := _is_recording(address, container)) is None:
            recording = _outruns_the_clock(container)
            cleanup.close()
            container = cleanup.enter_context(_open(address))
        decoder = Decoder(address, container, threads)
        if recording:
            yield FileSource(address, container, decoder)
        else:
            cleanup.pop_all()
            yield cleanup.enter_context(closing(StreamSource(address, container, decoder)))
