"""Step three: observations to events. Verification comes first: a vehicle that the ALN never accepts gives none."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from dave.pipeline.fusion import VERIFIED, appearance, fuse
from dave.pipeline.models import version_of
from dave.schema.base import utc
from dave.schema.camera import Origin
from dave.schema.dossier import Dossier, Evidence
from dave.schema.entries import Candidate, Happening, Observation, RunReport
from dave.schema.event import Event, Kind, Vehicle
from dave_models.boxes import intersections

KEPT_CROPS = 3
_NEW_SECONDS = 10
_CAMERA_EVENTS: dict[str, Kind] = {
    "began": "camera.online",
    "degraded": "camera.degraded",
    "recovered": "camera.online",
    "ended": "camera.offline",
}


def _show_newest(dossier: Dossier) -> None:
    """A better crop takes the number of the worst, so that every number that an event has named stays good."""
    shown, newest = dossier.shown, len(dossier.evidence) - 1
    if len(shown) < KEPT_CROPS:
        shown.append(newest)
    elif (worst := min([newest, *shown], key=lambda index: dossier.evidence[index].worth)) != newest:
        shown[shown.index(worst)] = newest


@dataclass
class Outcome:
    """The events that are new, and each dossier that changed, with its vehicle if that was described anew."""

    events: list[Event] = field(default_factory=list)
    changed: list[tuple[Dossier, Vehicle | None]] = field(default_factory=list)


class Ledger:
    """The vehicles in view in one run of one camera. It must get that run's observations in order."""

    def __init__(self, origin: Origin, dossiers: Iterable[Dossier] = ()) -> None:
        self.origin = origin
        self._open = {dossier.id: dossier for dossier in dossiers}

    def apply(self, observation: Observation, *, hurried: bool = False) -> Outcome:
        """If `hurried`, a vehicle that has just come is not described anew for a mere crop: its exit will soon do."""
        entry, models = observation.entry, version_of(observation.entry.fvpn, observation.aln)
        if isinstance(entry, RunReport):
            return self.report(entry, models)
        dossier = self._open.get(entry.vehicle_id) or self._begin(entry, models)
        dossier.revision, dossier.last_seen = entry.revision, entry.last_seen
        dossier.box, dossier.models, dossier.first_box = entry.box, models, dossier.first_box or entry.box
        dossier.travelled = dossier.travelled or not intersections(*np.array([[dossier.first_box], [entry.box]])).any()
        for crop, scores in zip(entry.crops, observation.scores, strict=True):
            dossier.evidence.append(Evidence(time=crop.time, quality=crop.quality, scores=scores, aln=observation.aln))
            if crop.jpeg:
                _show_newest(dossier)
        if hurried and dossier.verified and not entry.happenings and entry.last_seen - entry.first_seen < _NEW_SECONDS:
            return Outcome(changed=[(dossier, None)])
        return self._settle(dossier, entry.happenings, Outcome())

    def _interrupt(self) -> Outcome:
        outcome = Outcome()
        for dossier in list(self._open.values()):
            dossier.revision += 1
            time, box = dossier.last_seen, dossier.box
            ends = [
                Happening(kind="zone.exited", time=time, box=box, zone=zone, dwell_seconds=round(time - since, 2))
                for zone, since in dossier.zones.items()
            ]
            ends.append(Happening(kind="vehicle.exited", time=time, box=box, reason="interrupted"))
            self._settle(dossier, ends, outcome)
        return outcome

    def _begin(self, candidate: Candidate, models: str) -> Dossier:
        facts = candidate.model_dump(include={"first_seen", "last_seen", "already_present", "box"})
        dossier = self._open[candidate.vehicle_id] = Dossier(id=candidate.vehicle_id, models=models, **facts)
        if not any(happening.kind == "vehicle.entered" for happening in candidate.happenings):
            # The first candidate was set aside, and a vehicle must enter before it does anything else.
            dossier.held[f"{dossier.id}.0.0"] = Happening(
                kind="vehicle.entered", time=dossier.first_seen, box=dossier.box
            )
        return dossier

    def _settle(self, dossier: Dossier, happenings: list[Happening], outcome: Outcome) -> Outcome:
        for index, happening in enumerate(happenings):
            dossier.held[f"{dossier.id}.{dossier.revision}.{index}"] = happening
            if happening.kind == "vehicle.exited":
                dossier.exit_reason = happening.reason
                dossier.speed_kmh, dossier.movement = happening.speed_kmh, happening.movement
        vehicle = self._verified_vehicle(dossier)
        if vehicle:
            for event_id, happening in dossier.held.items():
                outcome.events.append(
                    Event(
                        **dict(self.origin),
                        **happening.model_dump(exclude={"time", "box", "movement"}),
                        occupancy=self._occupancy_after(dossier, happening),
                        id=event_id,
                        time=utc(happening.time),
                        models=dossier.models,
                        vehicle=vehicle.model_copy(update={"box": happening.box, "exit_reason": happening.reason}),
                    )
                )
            dossier.held = {}
        if dossier.exit_reason:
            del self._open[dossier.id]
        outcome.changed.append((dossier, vehicle))
        return outcome

    def _occupancy_after(self, dossier: Dossier, happening: Happening) -> int | None:
        if happening.zone is None:
            return None
        if happening.kind == "zone.entered":
            dossier.zones[happening.zone] = happening.time
            dossier.visited = sorted({*dossier.visited, happening.zone})
        elif happening.kind == "zone.exited":
            dossier.zones.pop(happening.zone, None)
        return sum(happening.zone in each.zones for each in self._open.values())

    def _verified_vehicle(self, dossier: Dossier) -> Vehicle | None:
        if not dossier.evidence:
            return None
        scores = fuse(dossier.evidence, travelled=dossier.travelled)
        dossier.verified |= scores.vehicle >= VERIFIED
        if not dossier.verified:
            return None
        worths = [dossier.evidence[index].worth for index in dossier.shown]
        return Vehicle(
            **dict(appearance(scores)),
            **dossier.model_dump(include={"id", "box", "already_present", "exit_reason", "speed_kmh", "movement"}),
            camera=self.origin.camera,
            simulated=self.origin.simulated,
            first_seen=utc(dossier.first_seen),
            last_seen=utc(dossier.last_seen),
            crops=len(worths),
            best_crop=worths.index(max(worths)) if worths else 0,
        )

    def report(self, report: RunReport, models: str) -> Outcome:
        outcome = self._interrupt() if report.kind == "ended" else Outcome()
        if report.kind != "analysed":
            outcome.events.append(
                Event(
                    **dict(self.origin),
                    id=report.event_id(report.kind),
                    kind=_CAMERA_EVENTS[report.kind],
                    time=utc(report.time),
                    models=models,
                    reason=report.reason,
                    error=report.error,
                )
            )
        return outcome
