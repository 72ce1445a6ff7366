"""Notices lost RTP packets. FFmpeg tells only its log, and H.265 then decodes to noise without an error."""

import logging
from collections.abc import Iterator

import av.logging

from dave.video.decoder import Packet


def noting_losses(packets: Iterator["Packet"]) -> Iterator[tuple["Packet", bool]]:
    """Each packet, and whether a part of it is missing.

    Not for a process whose decoders have threads of their own: when those log, they can deadlock on the GIL.
    """
    if av.logging.get_level() is None:
        logging.getLogger("libav").setLevel(logging.CRITICAL + 1)  # Its lines may hold a URL, password and all.
        av.logging.set_level(av.logging.WARNING)
        av.logging.set_skip_repeated(False)
    with av.logging.Capture() as lines:
        for packet in packets:
            yield packet, any("RTP: missed" in text for *_, text in lines)
            lines.clear()
