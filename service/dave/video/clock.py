"""Frame times from timestamps that may jump, run backwards or be missing."""

from collections import deque
from statistics import median

_LEAST_STEP = 0.001
_SLEW = 0.02
"""How far a stream's time may run fast or slow to meet the clock. Cameras drift by a thousandth of this."""
_RESYNC_SECONDS = 10
_TRIAL_SECONDS, _TRIALS, _WRONG_RATE = 2, 3, 1.1


class _Rate:
    """Real seconds to a second of timestamps. Some cameras stamp 25 frames a second whatever they deliver."""

    def __init__(self) -> None:
        self.value, self._stamped, self._waited = 1.0, 0.0, 0.0
        self._trials: deque[float] = deque(maxlen=_TRIALS)

    def note(self, stamped: float, waited: float) -> None:
        self._stamped, self._waited = self._stamped + stamped, self._waited + waited
        if self._waited >= _TRIAL_SECONDS:
            self._trials.append(self._waited / self._stamped)
            self._stamped = self._waited = 0
            if len(trials := self._trials) == _TRIALS:
                # After a stall in the network comes a burst, so its trials fall on both sides of 1.
                if min(trials) > _WRONG_RATE or max(trials) < 1 / _WRONG_RATE:
                    self.value = median(trials)
                elif 1 / _WRONG_RATE < median(trials) < _WRONG_RATE:
                    self.value = 1


class StreamClock:
    """Keeps the stream's own spacing between frames, and stays anchored to when they arrive."""

    def __init__(self) -> None:
        self._last: tuple[float | None, float, float] | None = None
        self._rate = _Rate()

    def time(self, timestamp: float | None, arrival: float) -> float:
        time = arrival
        if self._last:
            last_timestamp, last_arrival, last_time = self._last
            step = waited = max(arrival - last_arrival, _LEAST_STEP)
            if timestamp is not None and last_timestamp is not None and 0 < timestamp - last_timestamp < waited + 1:
                self._rate.note(timestamp - last_timestamp, waited)
                step = (timestamp - last_timestamp) * self._rate.value
            error = arrival - (last_time + step)
            if error > _RESYNC_SECONDS:
                time = arrival
            else:
                slew = _SLEW if error > -_RESYNC_SECONDS else 0.5
                time = last_time + max(step + min(max(error, -slew * step), slew * step), _LEAST_STEP)
        self._last = timestamp, arrival, time
        return time


class Playout:
    """When to play each packet of a stream that comes seconds at a time, which would otherwise look like lag."""

    def __init__(self, segment_seconds: float) -> None:
        self._segment_seconds, self._due, self._step = segment_seconds, 0.0, 0.04
        self._timestamp: float | None = None

    def due(self, timestamp: float | None, now: float) -> float:
        step = 0 if timestamp is None or self._timestamp is None else timestamp - self._timestamp
        self._timestamp, self._step = timestamp, step if 0 < step <= self._segment_seconds else self._step
        hurry = _SLEW / 2 if self._due - now > 3 * self._segment_seconds else 0  # The camera's clock is the faster.
        self._due = max(self._due + self._step * (1 - hurry), now)
        return self._due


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
