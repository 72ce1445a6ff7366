"""When one camera was analysed, by which run and under which rules."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from dave.schema.rules import Roster
from dave.store.archive import Loss, Span
from dave.store.tallies import Marks

Seconds = NDArray[np.float64]


def without(spans: Sequence[Span], losses: Sequence[Loss]) -> list[Span]:
    """What is left of the spans, in their order. `losses` come earliest first."""
    by_run, left = defaultdict(list), []
    for loss in losses:
        by_run[loss.epoch].append(loss)
    for span in spans:
        since = span.since
        for loss in by_run[span.epoch]:
            if since < loss.since < span.until:
                left.append(span._replace(since=since, until=loss.since))
            since = max(since, loss.until) if loss.since < span.until else since
        if since <= span.until:
            left.append(span._replace(since=since))
    return left


class Coverage:
    """Cuts time at the ends of every span. Where runs overlap, as when a file was read again, the newest counts."""

    def __init__(self, spans: Sequence[Span], roster: Roster | None = None) -> None:
        """`spans` come oldest run first. `roster` stands in for theirs in a recount."""
        texts = {text: number for number, text in enumerate(dict.fromkeys(span.roster for span in spans))}
        self.rosters = [roster or Roster.model_validate_json(text) for text in texts]
        ends = np.array([(span.since, span.until) for span in spans]).reshape(-1, 2)
        self._cuts = np.unique(np.append(ends, 0))
        # For the stretch that ends at each cut, and the one after the last.
        self._roster, self._epoch, layers = (np.full(len(self._cuts) + 1, blank) for blank in (-1, 0, 0))
        for span, (first, last) in zip(spans, (np.searchsorted(self._cuts, ends) + 1).tolist(), strict=True):
            self._roster[first:last], self._epoch[first:last] = texts[span.roster], span.epoch
            layers[first:last] += 1
        self._contested = layers > 1
        self.overlap_seconds = float(np.diff(self._cuts)[self._contested[1:-1]].sum())

    def elapsed(self, times: Seconds, in_force: Callable[[Roster], bool]) -> Seconds:
        """The seconds analysed up to each of `times`, under the rosters that `in_force` accepts."""
        counts = np.array([*map(in_force, self.rosters), False])[self._roster[1:-1]]
        return np.asarray(np.interp(times, self._cuts, np.append(0, np.cumsum(np.diff(self._cuts) * counts))))

    def under(self, marks: Marks, accepted: Callable[[Roster], bool]) -> Marks:
        """The marks made under those rosters. One that is in no span, as before a crash, goes by the span before."""
        if all(verdicts := [*map(accepted, self.rosters)]):
            return marks
        spanned = np.flatnonzero(self._roster >= 0)
        at = (np.searchsorted(self._cuts[spanned - 1], marks.ms / 1000, "right") - 1).clip(0)
        return marks[np.array(verdicts)[self._roster[spanned]][at]] if len(spanned) else marks

    def current(self, epoch: int, marks: Marks) -> Marks:
        """Those of a run's marks that no newer run has replaced."""
        if not self.overlap_seconds:
            return marks
        # Marks are rounded to a millisecond, and one on a span's first or last frame belongs to it.
        around = [np.searchsorted(self._cuts, (marks.ms + slack) / 1000) for slack in (-1, 1)]
        replaced = [self._contested[at] & (self._epoch[at] > epoch) for at in around]
        return marks[~(replaced[0] | replaced[1])]
