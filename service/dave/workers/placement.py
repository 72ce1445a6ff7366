"""Which ingest worker should run which camera. Every worker works out the same plan, and carries out its own part."""

from collections.abc import Collection, Mapping
from statistics import median_low

from pydantic import BaseModel

_USUAL_CORES = 0.25
"""What a camera is taken to cost until any has been measured."""
_TOLERANCE = 0.1
"""A move cuts a camera's run in two, so it is made only where another worker has this much less to do."""


class Offer(BaseModel):
    """What an ingest worker tells the others about itself."""

    cores: float
    max_cameras: int | None = None
    unseen: list[str] = []
    """Cameras whose file is not on its machine."""
    reading: list[str] = []
    """Its cameras that are files. They stay where they are, as a move would mean reading them from the start."""
    costs: dict[str, float] = {}
    """The cores that each camera was last measured to use."""


class _Plan:
    def __init__(self, cameras: Collection[str], offers: Mapping[str, Offer]) -> None:
        self.places: dict[str, str] = {}
        self._offers = dict(sorted(offers.items()))
        known = {camera: cost for offer in self._offers.values() for camera, cost in offer.costs.items()}
        usual = median_low(known.values()) if known else _USUAL_CORES
        self.costs = {camera: known.get(camera, usual) for camera in cameras}
        self._unseen = {name: set(offer.unseen) for name, offer in offers.items()}
        # A file that nobody sees goes to anybody, who then reports it as missing.
        nowhere = set.intersection(*self._unseen.values())
        self._unseen = {name: unseen - nowhere for name, unseen in self._unseen.items()}
        self._loads = dict.fromkeys(self._offers, 0.0)
        self._cameras: dict[str, set[str]] = {name: set() for name in self._offers}

    def sees(self, worker: str, camera: str) -> bool:
        return camera not in self._unseen[worker]

    def _strain(self, worker: str, more_cores: float = 0) -> float:
        return round((self._loads[worker] + more_cores) / self._offers[worker].cores, 9)

    def put(self, camera: str, worker: str) -> None:
        if old := self.places.get(camera):
            self._loads[old] -= self.costs[camera]
            self._cameras[old].remove(camera)
        self.places[camera] = worker
        self._loads[worker] += self.costs[camera]
        self._cameras[worker].add(camera)

    def best_for(self, camera: str) -> str | None:
        """The worker that would be least strained with it."""
        able = (
            name
            for name, offer in self._offers.items()
            if self.sees(name, camera) and (offer.max_cameras is None or len(self._cameras[name]) < offer.max_cameras)
        )
        return min(able, key=lambda name: self._strain(name, self.costs[camera]), default=None)

    def relieve(self) -> bool:
        """Make one move that is worth its while, from the most strained worker that has one."""
        for worker in sorted(self._offers, key=self._strain, reverse=True):
            enough = (1 - _TOLERANCE) * self._strain(worker)
            if min(map(self._strain, self._offers)) >= enough:
                break
            movable = self._cameras[worker].difference(self._offers[worker].reading)
            for camera in sorted(movable, key=lambda camera: (-self.costs[camera], camera)):
                cost, other = self.costs[camera], self.best_for(camera)
                # A margin, so that noise in the costs cannot send it back.
                if other and self._strain(other, 1.25 * cost) < enough:
                    self.put(camera, other)
                    return True
        return False


def place(cameras: Collection[str], offers: Mapping[str, Offer], holders: Mapping[str, str]) -> dict[str, str]:
    """Each camera's worker. A camera stays with its holder where it can, and is left out if no worker has room."""
    if not offers:
        return {}
    plan = _Plan(cameras, offers)
    for camera in sorted(cameras):
        if (holder := holders.get(camera, "")) in offers and plan.sees(holder, camera):
            plan.put(camera, holder)
    for camera in sorted(set(cameras) - plan.places.keys(), key=lambda camera: (-plan.costs[camera], camera)):
        if worker := plan.best_for(camera):
            plan.put(camera, worker)
    while plan.relieve():
        pass
    return plan.places
