"""Why a source failed, in the user's terms. PyAV's own errors hold the URL, password and all, and never leave here."""

import errno
import socket
from urllib.parse import urlsplit

import av

from dave.schema.address import masked, scheme_of
from dave_models.errors import DaveError

SILENCE_SECONDS = 8
TIMED_OUT = "timed out waiting for an answer; check the address and the network"


class SourceError(DaveError):
    def __init__(self, address: str, cause: str) -> None:
        super().__init__(f"{masked(address)}: {cause}")


class CameraAuthError(SourceError):
    pass


class NotVideoError(SourceError):
    pass


def _resolves(host: str | None) -> bool:
    try:
        socket.getaddrinfo(host, None)
    except (OSError, UnicodeError):
        return False
    return True


def diagnose(address: str, error: av.FFmpegError) -> SourceError:
    remote, cause = bool(scheme_of(address)), error.strerror or "unknown error"
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return CameraAuthError(address, f"the username or password is wrong or missing ({cause})")
    if isinstance(error, av.InvalidDataError | av.EOFError) or error.errno == errno.EINVAL:
        if remote:
            return NotVideoError(address, "what answers there is not a video stream; check the scheme, port and path")
        return NotVideoError(address, "not a video file, or one too damaged to open")
    if isinstance(error, av.HTTPClientError):
        cause = f"the camera has no stream at this path ({cause})"
    elif isinstance(error, ConnectionRefusedError):
        cause = "connection refused; check the address and port, and that streaming is switched on"
    elif isinstance(error, TimeoutError | av.ExitError):
        cause = TIMED_OUT
    elif isinstance(error, FileNotFoundError) and not remote:
        cause = "no such file"
    elif remote and error.errno == errno.EIO and not _resolves(urlsplit(address).hostname):
        cause = "the host name is not known to DNS"
    return SourceError(address, cause)
