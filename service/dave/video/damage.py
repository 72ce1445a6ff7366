"""Whether a live stream can afford to leave out what follows a damaged frame."""

_EARLY_PACKETS, _STRIKES = 10, 3


class Damage:
    """Some cameras cut every keyframe short, or number their packets wrongly. Waiting for the next would never end."""

    def __init__(self) -> None:
        self._packets = self._strikes = 0
        self._marred = False

    def spoils(self, damaged: bool, *, keyframe: bool) -> bool:
        """Call it for each packet that is decoded. True means: leave out everything up to the next keyframe."""
        if keyframe:
            self._packets, self._strikes, self._marred = 0, self._strikes if self._marred else 0, False
        self._packets += 1
        if damaged and not self._marred:
            self._marred, self._strikes = True, self._strikes + 1 if self._packets <= _EARLY_PACKETS else 0
        return damaged and self._strikes < _STRIKES
