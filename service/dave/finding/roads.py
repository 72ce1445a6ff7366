"""What the links between cameras say about one vehicle having made two passages."""

from collections import defaultdict
from typing import Literal, NamedTuple

from dave.schema.search import Links
from dave.store.catalog import Catalog, Passage

Verdict = Literal["fits", "other trip", "impossible"]


class Travel(NamedTuple):
    least: float
    most: float


def travel_seconds(earlier: Passage, later: Passage) -> float:
    return max(later.first_seen - earlier.last_seen, 0)


def overlap(one: Passage, other: Passage) -> bool:
    return one.first_seen <= other.last_seen and other.first_seen <= one.last_seen


class Roads:
    """Cameras that are two links apart count as linked too, since the one between may have missed the vehicle."""

    def __init__(self, links: Links) -> None:
        direct: dict[str, dict[str, Travel]] = defaultdict(dict)
        for link in links.items:
            for start, end in link.ways:
                direct[start][end] = Travel(link.min_seconds, link.max_seconds)
        self._travel = {(start, end): travel for start, ends in direct.items() for end, travel in ends.items()}
        for (start, between), first in list(self._travel.items()):
            for end, second in direct[between].items():
                if end != start and end not in direct[start]:
                    least, most = first.least + second.least, first.most + second.most
                    known = self._travel.get((start, end), Travel(least, most))
                    self._travel[start, end] = Travel(min(least, known.least), max(most, known.most))

    def neighbours(self, camera: str) -> dict[str, float]:
        """In either direction, each with the longest that the way takes."""
        found: dict[str, float] = defaultdict(float)
        for (start, end), travel in self._travel.items():
            if camera in (start, end):
                other = end if start == camera else start
                found[other] = max(found[other], travel.most)
        return found

    def judge(self, one: Passage, other: Passage) -> Verdict:
        """For passages before the same camera, or before neighbours."""
        if one.camera == other.camera:
            return "impossible" if overlap(one, other) else "other trip"
        earlier, later = sorted((one, other), key=lambda each: each.first_seen)
        seconds, way = travel_seconds(earlier, later), (earlier.camera, later.camera)
        # Against a one-way link nothing fits, but the cameras are no nearer that way round.
        least, most = self._travel.get(way) or (self._travel[way[1], way[0]].least, -1)
        return "impossible" if seconds < least else "fits" if seconds <= most else "other trip"

    def around(self, catalog: Catalog, passage: Passage) -> dict[Verdict, list[Passage]]:
        """All that fit or are impossible, the passage itself among those."""
        neighbours, found = self.neighbours(passage.camera), defaultdict[Verdict, list[Passage]](list)
        reach = max(neighbours.values(), default=0)
        for other in catalog.passages(
            [passage.camera, *neighbours], passage.first_seen - reach, passage.last_seen + reach
        ):
            found[self.judge(passage, other)].append(other)
        return found
