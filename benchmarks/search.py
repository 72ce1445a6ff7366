"""Search, history and retention over REST among a million vehicles, and what a real vehicle takes up.

    python -m benchmarks.search fill FOLDER [--vehicles N] [--database-url URL]
    python -m benchmarks.search speed FOLDER [--database-url URL]
    python -m benchmarks.search retention FOLDER [--database-url URL]     it deletes for 20 seconds
    python -m benchmarks.search size VIDEO...

`fill` makes up a town's month (tests/rig/town.py), which `dave serve --data-dir FOLDER` can show. A million take 6 GB
and six minutes. The exit status says whether the targets are met.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sqlalchemy import func, select, true
from tests.rig.service import RunningService
from tests.rig.town import adopt, fill_town

from dave.pipeline.models import Models
from dave.schema.filters import StoredFilter
from dave.schema.vectors import unpack
from dave.store.database import Database
from dave.store.facets import conditions
from dave.store.paging import VEHICLES, period
from dave.store.removal import usage
from dave.store.tables import crops, embeddings, facets, vehicles
from dave_models.rendered.scene import RoadScene

SEARCH_MS, RECALL, PAGE_MS, VEHICLE_BYTES = 100, 0.95, 50, 30_000
Filters = dict[str, Any]
_NIGHT = {"since": ["2026-03-10T20:00"], "until": ["2026-03-11T06:00"]}
_SEARCHES: dict[str, Filters] = {
    "no filter": {},
    "gray, and the unknown": {"color": ["gray"]},
    "red vans, and the unknown": {"color": ["red"], "type": ["van"]},
    "one camera": {"camera": ["camera-00"]},
    "a zone": {"zone": ["bay"]},
    "one night": _NIGHT,
    "a district's fortnight": {"label": ["district=d0"], "since": ["2026-03-16"]},
}
_RARE = {"color": "orange", "type": "three_wheeler"}
_PAGES: dict[str, tuple[str, Filters]] = {
    "vehicles": ("/v1/vehicles", {}),
    "vehicles, red": ("/v1/vehicles", {"color": "red"}),
    "vehicles, a quiet camera's": ("/v1/vehicles", {"camera": "camera-19"}),
    "vehicles, rare": ("/v1/vehicles", _RARE),
    "vehicles, none: no such zone": ("/v1/vehicles", {"zone": "nowhere"}),
    "vehicles, none: common values": ("/v1/vehicles", {"type": "sedan", "category": "bus"}),
    "vehicles, one night": ("/v1/vehicles", _NIGHT),
    "vehicles, one minute": ("/v1/vehicles", {"since": "2026-03-20T12:00", "until": "2026-03-20T12:01"}),
    "vehicles, gray in one minute": (
        "/v1/vehicles",
        {"color": "gray", "since": "2026-03-20T12:00", "until": "2026-03-20T12:01"},
    ),
    "vehicles, until long ago": ("/v1/vehicles", {"until": "2026-03-02", "color": "red"}),
    "events, a camera's crossings": ("/v1/events", {"camera": "camera-07", "kind": "line.crossed"}),
    "events, in a zone": ("/v1/events", {"zone": "bay", "order": "newest"}),
    "events, green": ("/v1/events", {"color": "green"}),
    "events, rare": ("/v1/events", _RARE | {"direction": "forward"}),
    "events, none: no such line": ("/v1/events", {"line": "nowhere"}),
    "events, none: no such label": ("/v1/events", {"label": "district=d9"}),
    "events, none: no such kind": ("/v1/events", {"kind": "vehicle.wrong_way", "since": "2026-03-02"}),
    "events, one night": ("/v1/events", _NIGHT | {"color": "red"}),
}


def _database(options: argparse.Namespace) -> Database:
    return Database(options.database_url or options.folder / "dave.db")


@contextmanager
def _served(options: argparse.Namespace) -> Iterator[RunningService]:
    adopt(_database(options), Models(device="cpu").aln.version)
    with tempfile.NamedTemporaryFile("w") as config:
        json.dump({"device": "cpu", "database_url": options.database_url}, config)
        config.flush()
        began = time.perf_counter()
        with RunningService(options.folder, "--config", config.name) as service:
            service.get("/v1/vehicles")
            print(f"serving after {time.perf_counter() - began:.1f} s")
            yield service


def _row(name: str, calls: list[Callable[[], Any]], more: Callable[[list[Any]], str] = lambda _: "") -> float:
    """Prints the times, and returns the 95th percentile in milliseconds."""
    spent, replies = [], []
    for call in calls:
        began = time.perf_counter()
        replies.append(call())
        spent.append(1000 * (time.perf_counter() - began))
    median, p95 = np.percentile(spent, [50, 95])
    print(f"{name:35} {median:6.1f} {p95:6.1f} {more(replies):14} {'#' * min(round(p95 / 4), 50)}", flush=True)
    return float(p95)


def _truths(database: Database, rounds: int) -> dict[str, list[tuple[str, set[str]]]]:
    """For each search, examples with their ten nearest by an exact scan in floats."""
    rng, truths = np.random.default_rng(0), {}
    with database.read() as connection:
        vectors = unpack(connection.scalars(select(embeddings.c.vector).order_by(embeddings.c.seq)).all())
        seqs = np.array(connection.scalars(select(embeddings.c.vehicle).order_by(embeddings.c.seq)).all())

        def ids(rows: Any) -> list[str]:
            return list(connection.scalars(select(vehicles.c.id).where(vehicles.c.seq.in_(seqs[rows].tolist()))))

        for name, filters in _SEARCHES.items():
            wanted = StoredFilter(**{key: value[0] if key in _NIGHT else value for key, value in filters.items()})
            faceted = (
                vehicles.c.facet.in_(select(facets.c.id).where(*conditions(wanted))) if conditions(wanted) else true()
            )
            passing = connection.scalars(select(vehicles.c.seq).where(faceted, *VEHICLES.during(*period(wanted)))).all()
            examples = rng.choice(len(seqs), rounds, replace=False)
            scores = np.where(np.isin(seqs, passing), vectors[examples] @ vectors.T, np.float32(-2))
            scores[np.arange(rounds), examples] = -2
            truths[name] = [
                (*ids([row]), set(ids(np.argpartition(own, -10)[-10:])))
                for row, own in zip(examples, scores, strict=True)
            ]
    return truths


def speed(options: argparse.Namespace) -> Iterator[str]:
    truths, rounds = _truths(_database(options), options.rounds), options.rounds
    examples = [example for example, _ in truths["no filter"]]
    with _served(options) as service:

        def similar(example: str, **filters: Any) -> Callable[[], Any]:
            return lambda: service.get(f"/v1/vehicles/{example}/similar", limit=10, **filters)

        def memory() -> str:
            return f"{service.worker('dave api').memory_info().rss / 10**6:.0f} MB"

        print(f"{service.get('/v1/retention')['usage']['vehicles']:,} vehicles")
        print("milliseconds: median, p95")
        _row("the first search, just after start", [similar(examples[0])], lambda _: memory())
        for name, own in truths.items():
            recalls: list[float] = []

            def recall(replies: list[Any], own: Any = own, recalls: list[float] = recalls) -> str:
                for (_, truth), reply in zip(own, replies, strict=True):
                    recalls.append(len(truth & {each["vehicle"]["id"] for each in reply["items"]}) / 10)
                return f"recall {np.mean(recalls):.3f}"

            calls = [similar(example, links=False, **_SEARCHES[name]) for example, _ in own]
            if _row(f"similar: {name}", calls, recall) > SEARCH_MS or np.mean(recalls) < RECALL:
                yield f"similar: {name}"
        scene = cv2.imencode(".jpg", RoadScene(0, width=1920, height=1080).render(5))[1].tobytes()

        def search(picture: bytes) -> Any:
            return service.http.post("/v1/search?limit=10", content=picture).raise_for_status().json()

        subject = search(scene)["picture"]
        x1, y1, x2, y2 = np.multiply(subject["vehicles"][subject["chosen"]]["box"], (1920, 1080) * 2).astype(int)
        crop = cv2.imencode(".jpg", cv2.imdecode(np.frombuffer(scene, np.uint8), 1)[y1:y2, x1:x2])[1].tobytes()
        if _row("a picture of a vehicle", [lambda: search(crop)] * rounds) > SEARCH_MS:
            yield "a picture of a vehicle"
        _row(f"a full-HD scene with {len(subject['vehicles'])} vehicles", [lambda: search(scene)] * (rounds // 2))
        for name, (path, filters) in _PAGES.items():
            calls = [lambda path=path, filters=filters: service.get(path, **filters)] * (rounds // 2)
            if _row(name, calls, lambda replies: f"{len(replies[0]['items'])} items") > PAGE_MS:
                yield name
        ring = [{"from_camera": f"camera-{n:02}", "to_camera": f"camera-{(n + 1) % 20:02}"} for n in range(20)]
        links = [way | {"min_seconds": 30, "max_seconds": 600, "both_ways": True} for way in ring]
        service.http.put("/v1/links", json={"items": links}).raise_for_status()
        if _row("similar, with links", list(map(similar, examples))) > SEARCH_MS:
            yield "similar, with links"
        _row("a journey", [lambda each=each: service.get(f"/v1/vehicles/{each}/journey") for each in examples])
        for name, path, filters in [
            (
                "behind a quarter hour's count",
                "counts/vehicles",
                {"since": "2026-03-10T08:00", "until": "2026-03-10T08:15"},
            ),
            ("behind a month's green buses", "counts/vehicles", {"color": "green", "category": "bus"}),
            ("a camera's 200 paths", "cameras/camera-05/paths", {}),
            ("by description", "search", {"color": "red", "type": "van", **_NIGHT}),
        ]:
            _row(name, [lambda path=path, filters=filters: service.get(f"/v1/{path}", **filters)] * 5)


def retention(options: argparse.Namespace) -> Iterator[str]:
    """How fast it deletes, and how long another writer has to wait meanwhile."""
    database, waits = _database(options), []
    with _served(options) as service:
        before = service.http.put("/v1/retention", json={"records": {"max_days": 1}}).json()["usage"]["vehicles"]
        until = time.perf_counter() + 20
        while (began := time.perf_counter()) < until:
            with database.write():
                waits.append(1000 * (time.perf_counter() - began))
            time.sleep(0.05)
        after = service.http.put("/v1/retention", json={}).json()["usage"]["vehicles"]
    median, p99, most = np.percentile(waits, [50, 99, 100])
    print(f"{(before - after) / 20:.0f} vehicles deleted a second, of {before:,}")
    print(f"a writer waited {median:.0f} ms at the median, {p99:.0f} at p99, and {most:.0f} at most")
    yield from ()


def size(options: argparse.Namespace) -> Iterator[str]:
    """The growth of the whole database file, with one counting line across each picture."""
    with tempfile.TemporaryDirectory() as scratch:
        with RunningService(Path(scratch, "data"), "--device", "cpu") as service:
            (database := Database(file := service.data_dir / "dave.db")).scrub()
            empty = file.stat().st_size
            for number, video in enumerate(options.videos):
                shutil.copy(video, service.media)
                service.add(f"camera-{number}", video.name, lines=[{"name": "a", "points": [[0, 0.6], [1, 0.6]]}])
                while service.get(f"/v1/cameras/camera-{number}")["state"] != "finished":
                    time.sleep(0.5)
        database.scrub()
        held, grown = usage(database), file.stat().st_size - empty
        with database.read() as connection:
            number, jpegs = connection.execute(select(func.count(), func.sum(func.length(crops.c.jpeg)))).one()
    count = held.vehicles
    print(f"{count} vehicles, {grown / count / 1000:.1f} kB each")
    print(f"with {number / count:.1f} crops of {jpegs / number / 1000:.1f} kB")
    print(f"retention reckons with {(held.pictures_gb + held.records_gb) * 10**6 / count:.1f} kB")
    if grown / count > VEHICLE_BYTES:
        yield "size"


def fill(options: argparse.Namespace) -> Iterator[str]:
    options.folder.mkdir(parents=True)
    (database := _database(options)).migrate()
    fill_town(database, options.vehicles, Models(device="cpu").aln.version)
    yield from ()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(required=True)
    for part in (fill, speed, retention, size):
        (own := parts.add_parser(part.__name__)).set_defaults(run=part)
        if part is size:
            own.add_argument("videos", nargs="+", type=Path)
        else:
            own.add_argument("folder", type=Path)
            own.add_argument("--database-url")
            own.add_argument("--vehicles", type=int, default=1_000_000)
            own.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    missed = list(options.run(options))
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
