"""What has happened to one track since its last candidate."""

from dave.rules.watch import Watch
from dave.schema.entries import ExitReason, Happening
from dave.schema.geometry import PathPoint
from dave.schema.rules import Rules
from dave.tracking.crops import Album

_PATH_STEP = 0.08
"""A path gains a point when the vehicle has moved this share of its size, so a parked one costs nothing."""
_WAIT_TO_BE_WHOLE_SECONDS = 1.0
"""A vehicle cut by the picture's border is announced once it is all in view, or after this long."""
_REPORT_SECONDS = 60.0
_SCENE_SECONDS = 10.0
"""A scene is that of the best view in this time, after which a vehicle that stays must not hold on to a frame."""


class Journal:
    def __init__(self, point: PathPoint, rules: Rules, *, already_present: bool, with_scene: bool = False) -> None:
        self.first_seen, self.last, self.already_present = point.time, point, already_present
        self.album = Album(with_scene=with_scene)
        self.confirmed = self.announced = self._ended = False
        self.revision = 0
        self._reported = point.time
        self._entry = self._noted = point
        self._path = [point]
        self._watch = Watch(rules)
        self._happenings = self._watch.advance([point])

    def follow(self, point: PathPoint, rules: Rules, *, confirmed: bool) -> None:
        previous, self.last, self.confirmed = self.last, point, confirmed
        if not self.announced and not self._happenings:
            self._entry = point
        if changed := rules is not self._watch.rules:
            self._happenings += self._watch.change(rules, previous)
        noted = self._noted
        moved = abs(point.x - noted.x) > _PATH_STEP * point.width or abs(point.y - noted.y) > _PATH_STEP * point.height
        if moved or changed or point.time >= self._watch.due:
            if previous.time - noted.time > 1:  # It stood there, and must not seem to have crept all that time.
                self._note(previous)
            self._note(point)

    def _note(self, point: PathPoint) -> None:
        """The rules see exactly the points that are stored, so a recount finds what they found."""
        if point is not self._noted:
            self._noted = point
            self._path.append(point)
            self._happenings += self._watch.advance([point])

    def end(self, reason: ExitReason) -> None:
        self._ended = True
        self._note(self.last)
        self._happenings += [*self._watch.settle(), self._watch.exit(reason)]

    @property
    def scene_is_due(self) -> bool:
        return self.album.has_scene and (self._ended or self.last.time - self.first_seen > _SCENE_SECONDS)

    def has_news(self, *, whole: bool) -> bool:
        time = self.last.time
        if not self.confirmed or self._happenings:
            return self.confirmed
        if not self.announced:
            return whole or time - self.first_seen > _WAIT_TO_BE_WHOLE_SECONDS
        return self.album.has_news(time) or self.scene_is_due or time - self._reported > _REPORT_SECONDS

    def take(self) -> tuple[list[Happening], list[PathPoint]]:
        happenings, path = self._happenings, self._path
        if not self.announced:
            time = min([self._entry.time, *(happening.time for happening in happenings)])
            happenings.insert(0, Happening(kind="vehicle.entered", time=time, box=self._entry.box))
        self._happenings, self._path, self._reported, self.announced = [], [], self.last.time, True
        self.revision += 1
        return happenings, path
