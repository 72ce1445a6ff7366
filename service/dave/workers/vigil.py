"""Decides, from what a live camera's picture is good for, what its runs analyse and announce."""

import hashlib
import time
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from dave.bus.bus import Bus
from dave.schema.camera import Camera, Fault, Scope
from dave.schema.rules import Rules
from dave.store.cameras import StoredCamera
from dave.video.frames import Frame
from dave.video.sight import Sight, Trouble
from dave.video.view import Memory, View

_DRAWN = {*Rules.model_fields, "region", "masks"}
_FIRST_SAVE_SECONDS, _SAVE_SECONDS = 15, 300
_SENTENCES: dict[Fault, str] = {
    "frozen": "the picture is frozen",
    "black": "the picture is black or blank",
    "moved": "the camera shows another view than before",
}
_SUSPENDED = "; its lines, zones and speeds are suspended until it is back, they are redrawn, or `view_checked` is set"


class _Kept(BaseModel):
    drawing: str
    memory: Memory


def _has_drawing(camera: Camera) -> bool:
    return any(getattr(camera, name) for name in _DRAWN)


def _drawing(stored: StoredCamera) -> str:
    """Changes when the user has looked at the picture again."""
    drawn = stored.camera.model_dump_json(include={*_DRAWN, "view_checked"})
    return hashlib.sha256(f"{stored.generation}{drawn}".encode()).hexdigest()


class Vigil:
    """It outlives connections. The view is kept on the bus, as a knock often cuts the power too."""

    def __init__(self, bus: Bus, stored: StoredCamera) -> None:
        self._bus, self._camera, self._drawing = bus, stored.camera, _drawing(stored)
        self._sight, self._save_at = Sight(), time.monotonic() + _FIRST_SAVE_SECONDS
        with suppress(ValidationError):
            if (kept := _Kept.model_validate_json(bus.view(self._camera.id) or b"")).drawing == self._drawing:
                self._sight = Sight(View(kept.memory))

    @property
    def trouble(self) -> Trouble | None:
        return self._sight.trouble

    def describe(self, fault: Fault) -> str:
        return _SENTENCES[fault] + (_SUSPENDED if fault == "moved" and _has_drawing(self._camera) else "")

    def scope(self) -> Scope:
        """Vehicles and their paths are still recorded in a new view, so that new lines can be counted afterwards."""
        suspended = dict(Rules()) if self._sight.view.moved_at is not None else {}
        return self._camera.scope.model_copy(update=suspended)

    def follow(self, stored: StoredCamera) -> None:
        self._camera = stored.camera
        if self._drawing != (drawing := _drawing(stored)):
            self._drawing, self._save_at = drawing, 0
            if self._sight.view.doubted:  # Whoever turns a camera may redraw before the turn has been judged.
                self._sight.view = View()

    def reconnected(self) -> None:
        self._sight.reconnected()

    def see(self, frame: Frame) -> None:
        if (moved_at := self._sight.view.moved_at) is not None and not _has_drawing(self._camera):
            self._sight.view = View()  # It has been announced, and nothing is out of place.
        self._sight.see(frame)
        if moved_at != self._sight.view.moved_at:
            self._save_at = 0
        if time.monotonic() >= self._save_at:
            self._save_at = time.monotonic() + _SAVE_SECONDS
            kept = _Kept(drawing=self._drawing, memory=self._sight.view.memory())
            self._bus.keep_view(self._camera.id, kept.model_dump_json().encode())

    def miss(self, frame: Frame) -> None:
        self._sight.miss(frame)

    def wait(self) -> None:
        self._sight.wait(time.time(), self._camera.poll_seconds)
