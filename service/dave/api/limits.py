"""How much a client may send or hold. docs/api.md states each."""

HEAD_BYTES = 2**16
"""A request's URL and headers."""
BODY_BYTES = 4 * 2**20
"""Several times a camera with all the polygons that it may have."""
PICTURE_BYTES = 32 * 2**20
UPLOAD_BYTES = 64 * 2**30
"""A day of 1080p at 6 Mbit/s."""
SOCKETS = 2000
"""Of each kind, for each API process."""
SOCKET_MESSAGE_BYTES = 2**16
CAMERA_TESTS = 4
"""At once. Each holds a thread and a decoder."""


def in_words(size_bytes: int) -> str:
    return f"{size_bytes / 2**30:.3g} GiB" if size_bytes >= 2**30 else f"{size_bytes / 2**20:.0f} MiB"
