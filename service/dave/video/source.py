"""Opening any source."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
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
_REMOTE = {"protocol_whitelist": "rtsp,rtsps,rtmp,rtmps,srt,http,https,httpproxy,rtp,srtp,udp,tcp,tls,crypto"}
# The session description already names the codec, and default probing would take five seconds.
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "1", "fpsprobesize": "0"}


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


def _is_recording(address: str, container: av.container.InputContainer) -> bool:
    if not (scheme := scheme_of(address)):
        return True
    has_length = container.format.name not in ("hls", "dash", "mpjpeg") and (container.size or 0) > 0
    return scheme in ("http", "https") and (bool(container.duration) or has_length)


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
        decoder = Decoder(address, container, threads)
        if _is_recording(address, container):
            yield FileSource(address, container, decoder)
        else:
            cleanup.pop_all()
            yield cleanup.enter_context(closing(StreamSource(address, container, decoder)))
