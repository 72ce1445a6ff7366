"""After a chaos run: is what DAVE stored what reached its queue, each thing once? Each check yields its complaints.

What reached the queue is read from Valkey's append-only file, which owes nothing to DAVE's own bookkeeping.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise, zip_longest

from pydantic import TypeAdapter

from dave.pipeline.events import Ledger
from dave.schema.camera import Origin
from dave.schema.entries import Entry, Observation

FILE_START = datetime(2026, 5, 1, tzinfo=UTC)
_MATCH_SECONDS, _LANE = 1.5, 0.06
"""How far a live crossing may be from its time in the clip, and from its place, as a share of the picture."""
_SEAM_SECONDS = 1
"""Where the clip starts again its vehicles jump, and nothing is known of them."""


def seconds(event):
    return datetime.fromisoformat(event["time"]).timestamp()


def story(events):
    """What must be the same in every reading of a file, whatever the camera is called."""
    return [(e["kind"], e["time"], e["direction"], e["vehicle"]["box"]) for e in events if e["vehicle"]]


def _differences(what, wanted, found):
    for verdict, odd in (("lost", Counter(wanted) - Counter(found)), ("extra", Counter(found) - Counter(wanted))):
        if odd:
            yield f"{odd.total()} {what} {verdict}, such as {next(iter(odd))}"


@dataclass
class Audit:
    entries: list
    """As they reached the queue, copies and all."""
    observations: list
    events: list
    """The event log, from the API."""

    @classmethod
    def of(cls, valkey, api):
        return cls(
            list(map(TypeAdapter(Entry).validate_json, valkey.added("dave:candidates"))),
            list(map(Observation.model_validate_json, valkey.added("dave:observations"))),
            api.everything("/v1/events", limit=1000),
        )

    @cached_property
    def runs(self):
        """Each run's entries, in order and without copies."""
        runs = defaultdict(dict)
        for entry in self.entries:
            runs[entry.epoch].setdefault(entry.number, entry)
        return {epoch: [run[number] for number in sorted(run)] for epoch, run in sorted(runs.items())}

    def queue(self):
        first = {}
        for entry in self.entries:
            if first.setdefault((entry.epoch, entry.number), entry) != entry:
                yield f"entry {entry.number} of run {entry.epoch} was sent twice, and differently"
        for epoch, run in self.runs.items():
            if run[-1].number != len(run) - 1:
                yield f"run {epoch} has holes"
        yield from _differences(
            "observations", set(first), {(o.entry.epoch, o.entry.number) for o in self.observations}
        )

    def log(self):
        """The stored events are those that the queue's entries give when nothing goes wrong."""
        scored, wanted = {(each.entry.epoch, each.entry.number): each for each in self.observations}, []
        for epoch, run in self.runs.items():
            ledger, last = Ledger(Origin(camera=run[0].camera)), run[-1]
            for entry in run:
                wanted += ledger.apply(scored[epoch, entry.number]).events if (epoch, entry.number) in scored else []
            if last.kind != "ended":
                end = run[0].model_copy(update={"kind": "ended", "time": last.time, "reason": "error"})
                wanted += ledger.report(end, "").events
        gist = [(event.id, event.kind, round(event.time.timestamp(), 3)) for event in wanted]
        yield from _differences("events", gist, [(e["id"], e["kind"], round(seconds(e), 3)) for e in self.events])
        if [event["seq"] for event in self.events] != list(range(1, len(self.events) + 1)):
            yield "the log's seq has holes"

    def vehicles(self, api):
        """Each enters once and exits once, and has each candidate's stretch of path once."""
        ends, points = defaultdict(list), Counter()
        for event in self.events:
            if event["kind"] in ("vehicle.entered", "vehicle.exited"):
                ends[event["vehicle"]["id"]].append(event["kind"])
        for entry in (entry for run in self.runs.values() for entry in run if entry.kind == "candidate"):
            points[entry.vehicle_id] += len(entry.path)
        yield from _differences("vehicles", list(ends), [each["id"] for each in api.everything("/v1/vehicles")])
        for vehicle, kinds in ends.items():
            if kinds != ["vehicle.entered", "vehicle.exited"]:
                yield f"vehicle {vehicle} has {kinds}"
            elif (stored := len(api.get(f"/v1/vehicles/{vehicle}")["path"])) != points[vehicle]:
                yield f"vehicle {vehicle} has {stored} points of path, of {points[vehicle]}"

    def files(self, cameras, calm):
        for camera in cameras:
            found = story(event for event in self.events if event["camera"] == camera)
            if odd := [pair for pair in zip_longest(found, story(calm)) if pair[0] != pair[1]]:
                yield f"file {camera} gave {odd[0][0]}, and {odd[0][1]} when it was read in peace"

    def spans(self, camera):
        """The time that its runs say they analysed, in order. One that was cut short got as far as its last word."""
        spans = []
        for run in (run for run in self.runs.values() if run[0].camera == camera and run[0].kind == "began"):
            own = [(entry.since, entry.time) for entry in run if entry.kind == "analysed"]
            if run[-1].kind != "ended":
                own.append((own[-1][1] if own else run[0].time, run[-1].time))
            for since, until in own:
                if spans and spans[-1][1] == since:
                    since = spans.pop()[0]
                spans.append((since, until))
        return spans

    def reports(self, api, camera):
        """No time is analysed twice, and the report owns up to the rest."""
        spans = self.spans(camera)
        if overlap := sum(max(0, earlier[1] - later[0]) for earlier, later in pairwise(spans)):
            yield f"camera {camera} was analysed twice for {overlap:.2f} s"
        since, until = int(spans[0][0]) - 1, int(spans[-1][1]) + 2
        period = {"since": datetime.fromtimestamp(since, UTC).isoformat()}
        period["until"] = datetime.fromtimestamp(until, UTC).isoformat()
        (row,) = api.get("/v1/counts", camera=camera, of="crossings", by="camera", interval="all", **period)["items"]
        analysed = sum(end - start for start, end in spans)
        if abs((reported := row["coverage"] * (until - since)) - analysed) > 0.2:
            yield f"camera {camera} analysed {analysed:.1f} s, but its report says {reported:.1f}"
        if row["count"] != (crossed := len(self._crossings(camera))):
            yield f"camera {camera} has {crossed} crossings, but its report says {row['count']}"

    def _crossings(self, camera):
        return [event for event in self.events if event["camera"] == camera and event["kind"] == "line.crossed"]

    def sightings(self, camera, calm, began, lap_seconds):
        """For a camera that has played the clip over and over since `began`: how often each crossing counted."""
        known = [event for event in calm if event["kind"] == "line.crossed"]
        laps = range(int((self.spans(camera)[-1][1] - began) / lap_seconds) + 1)
        truth = [(began + lap * lap_seconds + seconds(e) - FILE_START.timestamp(), e) for lap in laps for e in known]
        counts = Counter()
        for event in self._crossings(camera):
            when = seconds(event)
            near = [
                (abs(time - when), time)
                for time, true in truth
                if abs(true["vehicle"]["box"][0] - event["vehicle"]["box"][0]) < _LANE
                if abs(time - when) < _MATCH_SECONDS
            ]
            counts[min(near)[1] if near else None] += 1
        clear = (at for at, _ in truth if _SEAM_SECONDS < (at - began) % lap_seconds < lap_seconds - _SEAM_SECONDS)
        return {time: counts[time] for time in clear}

    def subscriber(self, heard):
        if heard != self.events:
            yield from _differences("messages", [e["id"] for e in self.events], [e.get("id") for e in heard])
            yield "the subscriber did not hear the log as it is"

    def webhook(self, delivered):
        """At least once, and first in order."""
        if (firsts := list(dict.fromkeys(event["id"] for event in delivered))) != [e["id"] for e in self.events]:
            yield from _differences("deliveries", [event["id"] for event in self.events], firsts)
            yield "the webhook did not get the log in its order"
