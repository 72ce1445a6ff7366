"""Applying rules to stored paths, with the code that counts live."""

from collections.abc import Iterable, Iterator

from dave.rules.marks import marks
from dave.rules.watch import Watch
from dave.schema.counts import Measure
from dave.schema.rules import Rules
from dave.store.archive import Trip
from dave.store.tallies import Counted

_NEEDED: dict[Measure, tuple[str, ...]] = {
    "crossings": ("lines", "calibration"),
    "movements": ("legs", "calibration"),
    "visits": ("zones",),
    "stops": ("zones",),
    "vehicles": ("calibration",),
}


def recount(trips: Iterable[Trip], rules: Rules, measure: Measure) -> Iterator[Counted]:
    rules = Rules(**{name: getattr(rules, name) for name in _NEEDED[measure]})
    for trip in trips:
        watch = Watch(rules)
        happenings = watch.advance(trip.path)
        if trip.exit_reason:
            happenings += watch.settle()
            if measure in ("movements", "vehicles"):
                happenings.append(watch.exit(trip.exit_reason))
        found = marks(happenings, first_seen=trip.first_seen, last_seen=trip.last_seen, arrived=trip.arrived)
        yield Counted(trip.epoch, trip.look, found)
