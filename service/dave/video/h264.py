"""Notices a lost H.264 frame. FFmpeg covers it up without a sign, and smears all that follows up to a keyframe.

Slices number the frames that others depend on (ITU-T H.264, 7.3.2.1.1 and 7.3.3).
"""

import re
from contextlib import suppress

_SLICE, _KEY_SLICE, _SEQUENCE = 1, 5, 7
_UNIT = re.compile(rb"\x00\x00\x01(?=(.{1,400}))", re.DOTALL)
_HEADER_BYTES = 2048
_HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)


class _Bits:
    """Reading past the end raises `ValueError`."""

    def __init__(self, data: bytes) -> None:
        data = data.replace(b"\x00\x00\x03", b"\x00\x00")
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def take(self, count: int) -> int:
        self._left -= count
        taken, self._value = divmod(self._value, 1 << self._left)
        return taken

    def golomb(self) -> int:
        return self.take(2 * (self._left - self._value.bit_length()) + 1) - 1


def _number_bits(bits: _Bits) -> int | None:
    """From a sequence parameter set. None where numbers may be left out, or the layout is a rare one."""
    profile, _, _ = bits.take(8), bits.take(16), bits.golomb()
    if profile in _HIGH_PROFILES:
        chroma, _, _, _, scaling_lists = bits.golomb(), bits.golomb(), bits.golomb(), bits.take(1), bits.take(1)
        if chroma == 3 or scaling_lists:
            return None
    count, order = bits.golomb() + 4, bits.golomb()
    if order == 0:
        bits.golomb()
    bits.golomb()
    return None if order == 1 or bits.take(1) else count


class Continuity:
    """Follows packets with start codes, as RTSP and MPEG-TS have. Of others it suspects nothing."""

    def __init__(self, extradata: bytes) -> None:
        self._bits: int | None = None
        self._last: int | None = None
        self.follows(extradata, is_keyframe=True)

    def follows(self, packet: bytes | memoryview, *, is_keyframe: bool) -> bool:
        if packet[:3] != b"\x00\x00\x01" and packet[:4] != b"\x00\x00\x00\x01":
            return True
        with suppress(ValueError):
            for match in _UNIT.finditer(packet, 0, _HEADER_BYTES):
                head, body = match[1][0], match[1][1:]
                if head & 31 == _SEQUENCE:
                    self._bits = _number_bits(_Bits(body))
                elif head & 31 in (_SLICE, _KEY_SLICE) and self._bits:
                    bits = _Bits(body[:16])
                    *_, number = bits.golomb(), bits.golomb(), bits.golomb(), bits.take(self._bits)
                    step = 0 if is_keyframe or self._last is None else (number - self._last) % (1 << self._bits)
                    self._last = number if head >> 5 else number - 1
                    return step <= 1
        self._last = None
        return True
