"""A recorded survey: one camera's files, through the three steps and the recorder, as one run."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import dave
from dave.bus.queue import Delivery
from dave.pipeline.ahead import search_ahead
from dave.pipeline.candidates import Spotter
from dave.pipeline.models import Models
from dave.pipeline.observations import observe
from dave.schema.camera import Camera, Scope
from dave.schema.entries import Entry, Observation
from dave.schema.rules import Rules
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.store.runs import Runs
from dave.store.surveys import StoredClip, SurveyReading, SurveyRun, save_reading, survey_runs
from dave.video.reel import Place, Reel
from dave.video.schedule import Clip, clash
from dave.workers.bookmark import Bookmark, load_bookmark
from dave.workers.process import Stop
from dave.workers.recorder import Recorder
from dave_models.errors import DaveError

_BOOKMARK_SECONDS = 5.0
"""The most work that a crash or a power cut wastes."""


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _stored(clip: Clip, damage: str | None = None) -> StoredClip:
    return StoredClip(name=clip.path.name, size=clip.size, start=round(clip.start, 3), end=clip.end, damage=damage)


def _identity(clip: StoredClip) -> tuple[str, int, float]:
    return clip.name, clip.size, clip.start


def reading_of(camera: Camera, clips: Sequence[Clip], models: Models) -> SurveyReading:
    scope = camera.model_dump(include=set(Scope.model_fields), exclude_defaults=True)
    rules = digest([scope.pop(name, None) for name in Rules.model_fields])
    search = digest(models.fvpn.version, models.aln.version, scope)
    files = [(_identity(_stored(clip)), clip.slack) for clip in clips]
    # A bookmark is only of use to the very code that wrote it.
    code = [path.read_bytes() for path in sorted(Path(dave.__file__).parent.rglob("*.py"))]
    fingerprint = digest(camera.id, search, rules, files, models.device, code)
    return SurveyReading(fingerprint=fingerprint, start=clips[0].start, search=search, rules=rules)


def completed(given: Camera, database: Database) -> Camera:
    """What the user did not give this time is as the camera has it from an earlier survey."""
    if not (stored := Cameras(database).get(given.id)):
        return given
    runs = survey_runs(database, given.id)
    barely_begun = stored.camera.url == given.url and not stored.camera.enabled
    if not (barely_begun or any(each.run.generation == stored.generation for each in runs)):
        raise DaveError(f"the camera {given.id} in that data folder is not a survey's; name another with --camera")
    return stored.camera.model_copy(update={name: getattr(given, name) for name in given.model_fields_set - {"url"}})


@dataclass(frozen=True)
class Earlier:
    """A file that an earlier survey has stored, and that need not be read again."""

    clip: StoredClip
    by: SurveyRun


class Survey:
    def __init__(self, camera: Camera, clips: Sequence[Clip], models: Models, database: Database) -> None:
        self._camera, self._models, self._database = camera, models, database
        self._reading = reading_of(camera, clips, models)
        runs = survey_runs(database, camera.id)
        _check_against([clip for each in runs for clip in each.reading.clips], clips)
        self._resumed = None
        if runs and not runs[-1].run.closed and runs[-1].reading.fingerprint == self._reading.fingerprint:
            self._resumed = runs.pop().run
        newest = {_identity(clip): Earlier(clip, each) for each in runs for clip in each.reading.clips}
        usable = {key: each for key, each in newest.items() if each.by.reading.search == self._reading.search}
        self.earlier = [each for clip in clips if (each := usable.get(_identity(_stored(clip))))]
        self.clips = [clip for clip in clips if _identity(_stored(clip)) not in usable]
        """Those that are to be read."""
        self.needs_recount = any(each.by.reading.rules != self._reading.rules for each in usable.values())
        self.epochs = {each.by.run.epoch for each in self.earlier}
        self.faults = [each.clip.damage for each in self.earlier if each.clip.damage]

    @property
    def resumes(self) -> bool:
        return self._resumed is not None

    def run(self, bookmark: Path, on_fault: Callable[[str], None], stop: Stop, *, keep_crops: bool) -> Iterator[float]:
        """Yields how many seconds of `clips` are done. On `stop` it ends early, with its place marked."""
        cameras, camera = Cameras(self._database), self._camera
        # Until it is marked finished, a service on this folder would set about reading the camera's URL.
        stored = cameras.save(camera.id, lambda _: camera.model_copy(update={"enabled": False}))
        if self.clips:
            if not (run := self._resumed):
                bookmark.unlink(missing_ok=True)
                run = Runs(self._database).begin(stored, self._reading)
            self.epochs.add(run.epoch)
            scribe = _Scribe(self._database, SurveyRun(run, self._reading), self.clips, self._models, keep_crops)
            mark = load_bookmark(bookmark, self._models) if bookmark.exists() else None
            if not mark or mark.entries > run.next_number:
                mark = Bookmark(Spotter(self._models, camera.id, run.epoch, camera.scope), Place())
            reel = Reel(self.clips, on_fault, threads=self._models.threads, device=self._models.device)
            yield from self._read(reel, mark, scribe, bookmark, stop)
            if stop:
                return
            self.faults += [fault.text for fault in reel.end.faults]
            error = f"faulty files: {len(self.faults)}" if self.faults else None
            scribe.add(mark.spotter.finish("finished", error=error, now=self.clips[-1].end))
            scribe.commit(reel.end)
        cameras.save(camera.id, lambda old: (old or camera).model_copy(update={"enabled": True}))

    def _read(self, reel: Reel, mark: Bookmark, scribe: "_Scribe", bookmark: Path, stop: Stop) -> Iterator[float]:
        before, marked_at = list(accumulate((clip.seconds for clip in self.clips), initial=0.0)), time.monotonic()
        frames = ((place, frame) for place, frame in reel.frames(mark.place) if mark.precedes(frame) or stop)
        searched = search_ahead(frames, lambda item: item[1], self._models, self._camera.scope)
        for (place, frame), found in searched:
            if not mark.precedes(frame):  # Stopped on the way to the bookmark.
                return
            scribe.add(mark.spotter.see(frame, found)[1])
            if (stopping := bool(stop)) or time.monotonic() - marked_at > _BOOKMARK_SECONDS:
                scribe.commit(place)  # First: what is recorded twice adds nothing, but what is skipped is lost.
                Bookmark(mark.spotter, place, frame.number, frame.time, scribe.entries).save(bookmark)
                marked_at = time.monotonic()
            if stopping:
                return
            yield before[place.index] + frame.time - (place.start or 0)


class _Scribe:
    """The ALN and the recorder, with no queue between."""

    def __init__(self, database: Database, own: SurveyRun, clips: list[Clip], models: Models, keep_crops: bool) -> None:
        self._database, self._epoch, self._reading, self._clips = database, own.run.epoch, own.reading, clips
        self._models, self._keep_crops = models, keep_crops
        self._recorder = Recorder(database)
        self._pending: list[Observation] = []
        self._index, self.entries = 0, own.run.next_number

    def add(self, entries: list[Entry]) -> None:
        for observation in observe(self._models, entries) if entries else ():
            if not self._keep_crops:
                observation.drop_pictures(stand_in=b"-")  # So that the events are those of a survey that keeps them.
            self._pending.append(observation)

    def commit(self, place: Place) -> None:
        self._recorder.record([Delivery(b"", observation) for observation in self._pending])
        self.entries = self._pending[-1].entry.number + 1 if self._pending else self.entries
        self._pending = []
        if place.index > self._index:
            self._index, faults = place.index, {fault.index: fault for fault in place.faults}
            self._reading.clips = [
                _stored(clip, fault.text if fault else None)
                for index, clip in enumerate(self._clips[: place.index])
                if not (fault := faults.get(index)) or fault.exhausted
            ]
            save_reading(self._database, self._epoch, self._reading)


def _check_against(stored: list[StoredClip], clips: Sequence[Clip]) -> None:
    """Refuse what would count one road twice, or hide one camera's traffic behind another's."""
    known, files = {(clip.name, clip.start) for clip in stored}, {(clip.name, clip.size) for clip in stored}
    new = [clip for clip in map(_stored, clips) if (clip.name, clip.start) not in known]
    remedy = "choose another --camera or --data-dir"
    if len(moved := [clip for clip in new if (clip.name, clip.size) in files]) > len(new) / 2:
        raise DaveError(f"{moved[0].name} is stored already, with another start time; {remedy}")
    distinct = {(clip.name, clip.start): clip for clip in stored}
    if new and stored and (fault := clash([*distinct.values(), *new], clips[0].slack)):
        raise DaveError(f"{fault}, and one of them is stored already; {remedy}")
