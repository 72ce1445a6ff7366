"""One clip's vehicles as the ALN queues them, replayed as the traffic of many cameras."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from operator import itemgetter

import numpy as np

from dave.pipeline.candidates import Spotter
from dave.pipeline.events import Ledger
from dave.pipeline.observations import observe
from dave.schema.entries import Candidate, Observation, RunReport
from dave.schema.vectors import pack, unpack
from dave.video.source import open_source

REPORT_SECONDS = 10
_LONGEST_SECONDS = 10
"""Longer tracks are left out, so that a short replay soon reaches its full rate."""


@dataclass(frozen=True)
class Trip:
    observations: list[Observation]
    events: int

    @property
    def seconds(self):
        return self.observations[-1].entry.time - self.observations[0].entry.time


def record(clip, camera, models):
    """Tracks that the ALN rejects are among them."""
    spotter, ledger, tracks = Spotter(models, camera.id, 1, camera.scope), Ledger(camera.origin), defaultdict(list)
    with open_source(str(clip)) as frames:
        entries = [entry for frame in frames for entry in spotter.see(frame)[1]]
    for entry in entries + spotter.finish("finished"):
        if isinstance(entry, Candidate):
            tracks[entry.vehicle_id] += observe(models, [entry])
    trips = [Trip(own, sum(len(ledger.apply(each).events) for each in own)) for own in tracks.values()]
    return [trip for trip in trips if trip.seconds <= _LONGEST_SECONDS]


def _moved(observation, shift, look):
    """The same, so many seconds later, and with an embedding of its own, as an index makes light of equal ones."""
    entry = observation.entry
    news = {name: getattr(entry, name) + shift for name in ("time", "first_seen", "last_seen")}
    news["path"] = [point._replace(time=round(point.time + shift, 3)) for point in entry.path]
    for name in ("happenings", "crops"):
        news[name] = [each.model_copy(update={"time": each.time + shift}) for each in getattr(entry, name)]
    vectors = unpack([each.embedding for each in observation.scores]) + look
    scores = [
        each.model_copy(update={"embedding": pack(vector / np.linalg.norm(vector))})
        for each, vector in zip(observation.scores, vectors, strict=True)
    ]
    return Observation.model_construct(entry=entry.model_copy(update=news), scores=scores, aln=observation.aln)


def schedule(trips, epochs, camera, *, events_a_second, seconds, start, seed=0):
    """The observations in time order, and how many events they make. `epochs` has a run for each camera's id.

    Vehicles arrive at random over `seconds`, each on a random camera, and every camera reports as a live one does.
    """
    rng, names, queued, events = np.random.default_rng(seed), list(epochs), [], 0
    width = unpack([trips[0].observations[0].scores[0].embedding]).shape[1]
    for serial in count():
        if events >= events_a_second * seconds:
            break
        trip, name = trips[rng.integers(len(trips))], names[rng.integers(len(names))]
        shift = start + rng.uniform(0, seconds) - trip.observations[0].entry.time
        look, events = rng.normal(0, 0.5 / width**0.5, width), events + trip.events
        for observation in trip.observations:
            (moved := _moved(observation, shift, look)).entry.vehicle_id = f"{name}-{epochs[name]}-{serial}-0"
            queued.append((moved.entry.time, name, moved))
    first, end = trips[0].observations[0], max(map(itemgetter(0), queued))
    for name in names:
        since = start - 1
        for until in [None, *np.arange(start + rng.uniform(0, REPORT_SECONDS), end, REPORT_SECONDS).tolist()]:
            facts = {"kind": "analysed", "since": since, "roster": camera.roster} if until else {"kind": "began"}
            report = RunReport(camera="", epoch=0, number=0, time=(since := until or since), fvpn="", **facts)
            queued.append((since, name, Observation(entry=report, scores=[], aln=first.aln)))
    queued.sort(key=itemgetter(0))
    numbers = defaultdict(count)
    for _, name, observation in queued:
        entry = observation.entry
        entry.camera, entry.epoch, entry.number, entry.fvpn = name, epochs[name], next(numbers[name]), first.entry.fvpn
    return list(map(itemgetter(2), queued)), events + len(names)
