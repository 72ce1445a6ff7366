"""Frame times from timestamps that may jump, run backwards or be missing."""

_LEAST_STEP = 0.001
_SLEW = 0.02
"""How far a stream's time may run fast or slow to meet the clock. Cameras drift by a thousandth of this."""
_RESYNC_SECONDS = 10


class StreamClock:
    """Keeps the stream's own spacing between frames, and stays anchored to when they arrive."""

    def __init__(self) -> None:
        self._last: tuple[float | None, float, float] | None = None

    def time(self, timestamp: float | None, arrival: float) -> float:
        time = arrival
        if self._last:
            last_timestamp, last_arrival, last_time = self._last
            step = waited = max(arrival - last_arrival, _LEAST_STEP)
            if timestamp is not None and last_timestamp is not None and 0 < timestamp - last_timestamp < waited + 1:
                step = timestamp - last_timestamp
            error = arrival - (last_time + step)
            if error > _RESYNC_SECONDS:
                time = arrival
            else:
                slew = _SLEW if error > -_RESYNC_SECONDS else 0.5
                time = last_time + max(step + min(max(error, -slew * step), slew * step), _LEAST_STEP)
        self._last = timestamp, arrival, time
        return time


class FileClock:
    """Seconds since the first frame. Where timestamps are missing or restart, it goes on at the frame rate."""

    def __init__(self, fps: float) -> None:
        self._period, self._offset = 1 / fps, -1 / fps
        self._timestamp: float | None = None

    def offset(self, timestamp: float | None) -> float:
        step = 0 if timestamp is None or self._timestamp is None else timestamp - self._timestamp
        self._offset += step if step >= _LEAST_STEP else self._period
        self._timestamp = timestamp
        return self._offset
