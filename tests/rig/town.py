"""A made-up town's month of traffic, written straight into the tables, which is many times quicker than the recorder.

Its embeddings cluster as real ones do: by colour, body, model and camera, and each vehicle comes by several times.
"""

import json
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache

import cv2
import numpy as np
from sqlalchemy import insert, update
from tests.rig.traffic import BAY, LEGS, LINE

from dave.schema.camera import Camera
from dave.schema.event import Event, Vehicle
from dave.schema.vectors import pack
from dave.store import tables
from dave.store.cameras import Cameras
from dave.store.facets import event_facet, register, vehicle_facet
from dave.store.paging import EVENTS, VEHICLES, note_extents
from dave.store.rows import add
from dave.store.sizes import weigh
from dave.store.tallies import HOUR_MS, RECORD
from dave_models.labels import COLORS, POSES, TYPES, category_of
from dave_models.pictures import encode_jpeg
from dave_models.reid.embeddings import WIDTH, unit

START, DAYS = 1772323200, 30  # 2026-03-01T00:00:00Z
CAMERAS = [f"camera-{number:02}" for number in range(20)]
_COLOR_SHARES = [22, 30, 25, 8, 1.5, 0.6, 0.9, 1, 2, 9]
_TYPE_SHARES = [24, 24, 18, 5, 6, 2, 0.5, 4, 8, 2, 4, 2.45, 0.05]
_MODELS, _VISITS, _BATCH = 400, 4, 10_000
_PAINTS = "1e1e1e 8c8c8c f0f0f0 2828c8 3c8c28 0082ff 28dcf0 5aaac8 28466e b4501e"  # BGR


def _draw(rng, shares, count):
    return rng.choice(len(shares), count, p=np.divide(shares, np.sum(shares)))


def _iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


@cache
def _crop(color):
    picture = np.full((32, 48, 3), 90, np.uint8)
    cv2.rectangle(picture, (4, 8), (43, 27), tuple(bytes.fromhex(_PAINTS.split()[color])), -1)
    return encode_jpeg(picture, 50)


class _Fleet:
    """The town's vehicles, and what each camera makes of them."""

    def __init__(self, rng, size):
        self._rng, self._spectrum = rng, unit(1 / np.sqrt(np.arange(3, WIDTH + 3))).astype(np.float32)
        self.colors, self.types = _draw(rng, _COLOR_SHARES, size), _draw(rng, _TYPE_SHARES, size)
        models = self.types * _MODELS + _draw(rng, 1 / np.arange(1, _MODELS + 1), size)
        self._looks = 0.5 * self._points(len(COLORS))[self.colors] + 0.4 * self._points(len(TYPES))[self.types]
        self._looks += 0.4 * self._points(len(TYPES) * _MODELS)[models] + 0.35 * self._points(size)
        self._poses, self._cameras = self._points(len(POSES)), self._points(len(CAMERAS))

    def _points(self, count):
        return self._rng.standard_normal((count, WIDTH), np.float32) * self._spectrum

    def seen(self, who, poses, cameras):
        return unit(
            self._looks[who] + 0.2 * self._poses[poses] + 0.15 * self._cameras[cameras] + 0.3 * self._points(len(who))
        )


class _Scribe:
    """Turns passages into rows. Their JSON is the real models', with times and ids put in afterwards."""

    def __init__(self, cameras, model):
        self._cameras, self._model, self._events = cameras, model, 0
        self.looks, self.tallies, self._forms = {}, defaultdict(list), {}

    def _form(self, connection, camera, pose, color, kind, category, forward, parks):
        origin, long_ago = self._cameras[camera].origin, [_iso(second) for second in range(3)]
        values = {"pose": pose, "color": color, "type": kind, "category": category}
        legs = ["north", "south"][:: 1 if forward else -1]
        vehicle = Vehicle(
            **{
                name: {"value": value, "confidence": 0.4 if value == "unknown" else 0.9}
                for name, value in values.items()
            },
            id="<id>",
            camera=origin.camera,
            simulated=False,
            box=(0.45, 0.4, 0.55, 0.5),
            confidence=0.99,
            first_seen=long_ago[0],
            last_seen=long_ago[2],
            already_present=False,
            exit_reason="left",
            crops=1,
            movement={"from_leg": legs[0], "to_leg": legs[1], "time": long_ago[0]},
        )
        way = "forward" if forward else "backward"
        story = [
            ("vehicle.entered", 0, {}),
            ("line.crossed", 1, {"line": "stop", "direction": way, "direction_name": way}),
        ]
        story += [("zone.entered", 1, {"zone": "bay"}), ("zone.exited", 2, {"zone": "bay"})] * parks
        story.append(("vehicle.exited", 2, {"reason": "left"}))
        events = [
            Event(
                **dict(origin),
                id=f"<id>.{n}.0",
                seq=-1,
                kind=kind,
                time=long_ago[at],
                models="made-up",
                vehicle=vehicle,
                **facts,
            )
            for n, (kind, at, facts) in enumerate(story)
        ]
        facets = register(connection, [vehicle_facet(origin, vehicle, ["bay"] * parks), *map(event_facet, events)])

        def template(item):
            text = item.model_dump_json().replace("<id>", "%(id)s").replace('"seq":-1', '"seq":%(seq)d')
            for at, moment in enumerate(long_ago):
                text = text.replace(moment, f"%({at})s")
            return text

        told = [
            (kind, at, facet, template(event))
            for (kind, at, _), facet, event in zip(story, facets[1:], events, strict=True)
        ]
        marks = [
            ("vehicles", "", "", 0),
            ("movements", *legs, 0),
            ("crossings", "stop", way, 1),
            *[("visits", "bay", "", 1)] * parks,
        ]
        return facets[0], template(vehicle), told, marks

    def write(self, connection, passages):
        rows = defaultdict(list)
        for seq, first, last, paint, speed, vector, traits in passages:
            if traits not in self._forms:
                self._forms[traits] = self._form(connection, *traits)
            (facet, body, told, marks), (number, _, color, kind, category, forward, _) = self._forms[traits], traits
            camera, times = CAMERAS[number], (first, first + 2, last)
            name = f"{camera}-{number + 1}-{seq}-0"
            words = {"id": name, **{str(at): _iso(time) for at, time in enumerate(times)}}
            shared = {"seq": seq, "facet": facet, "first_seen": first, "last_seen": last}
            look = {"category": category, "type": kind, "color": color}
            rows["vehicles"].append(
                shared | look | {"id": name, "camera": camera, "epoch": number + 1, "body": body % words}
            )
            rows["embeddings"].append(
                shared | {"vehicle": seq, "settled": True, "model": self._model, "vector": pack(vector)}
            )
            rows["crops"].append({"vehicle": name, "number": 0, "time": first, "jpeg": _crop(paint)})
            x, ys = round(0.3 + seq % 41 / 100, 2), (0.15, 0.5, 0.95)[:: 1 if forward else -1]
            points = [(time, x, y, 0.1, 0.1) for time, y in zip(times, ys, strict=True)]
            rows["paths"].append({"vehicle": name, "revision": 1, "points": points})
            for n, (event, at, own, text) in enumerate(told):
                words["seq"] = self._events = self._events + 1
                row = {"seq": self._events, "id": f"{name}.{n}.0", "camera": camera, "time": times[at], "kind": event}
                rows["events"].append(row | {"vehicle": name, "facet": own, "body": text % words})
            look_id = self.looks.setdefault(tuple(look.values()), len(self.looks) + 1)
            for *series, at in marks:
                hour, ms = divmod(round(times[at] * 1000), HOUR_MS)
                tenths = round((last - times[at]) * 10) if series[0] == "visits" else speed
                self.tallies[*series, number, hour].append((ms, look_id, tenths))
        for table, own in rows.items():
            add(connection, getattr(tables, table), own)
        note_extents(connection, VEHICLES, rows["vehicles"])
        note_extents(connection, EVENTS, rows["events"])
        weigh(connection, [row["seq"] for row in rows["vehicles"]], stored=first)

    def finish(self, connection):
        looks = [{"category": category, "type": kind, "color": color} for category, kind, color in self.looks]
        connection.execute(insert(tables.looks), looks)
        rows = [
            {"measure": measure, "camera": CAMERAS[number], "name": name, "way": way, "hour": hour, "epoch": number + 1}
            | {
                "until": (hour + 1) * 3600 + max(each[2] for each in records) / 10,
                "records": np.array(records, RECORD).tobytes(),
            }
            for (measure, name, way, number, hour), records in self.tallies.items()
        ]
        connection.execute(insert(tables.tallies), rows)


def _open_cameras(database):
    cameras = []
    for number, name in enumerate(CAMERAS):
        labels, rules = {"district": f"d{number % 4}"}, {"lines": [LINE], "zones": [BAY], "legs": LEGS}
        camera = Camera(id=name, url=f"{name}.mp4", enabled=False, labels=labels, **rules)
        generation = Cameras(database).save(name, lambda _, camera=camera: camera).generation
        run = {"camera": name, "generation": generation, "origin": json.loads(camera.origin.model_dump_json())}
        span = {"since": START, "until": START + DAYS * 86400, "roster": camera.roster.model_dump_json()}
        with database.write() as connection:
            connection.execute(insert(tables.runs), run | {"next_number": 0, "closed": True})
            connection.execute(insert(tables.spans), span | {"epoch": number + 1})
        cameras.append(camera)
    return cameras


def fill_town(database, count, model, seed=0):
    """Into an empty database. One vehicle in twenty stops in the zone, and one in fifty of those stays for days."""
    rng, scribe = np.random.default_rng(seed), _Scribe(_open_cameras(database), model)
    fleet, arrivals = _Fleet(rng, count // _VISITS), np.sort(rng.uniform(START, START + DAYS * 86400 - 20, count))
    graph = next(index for index in tables.embeddings.indexes if index.name == "embeddings_nearest")
    with database.overhaul() as connection:
        graph.drop(connection)  # It is built several times quicker at once.
    for start in range(0, count, _BATCH):
        size = len(first := arrivals[start : start + _BATCH].round(3))
        who, cameras = rng.integers(count // _VISITS, size=size), _draw(rng, 1 / np.arange(2, len(CAMERAS) + 2), size)
        forward, parks = rng.random(size) < 0.5, rng.random(size) < 0.05
        poses = np.where(rng.random(size) < 0.8, (cameras + forward) % len(POSES), rng.integers(len(POSES), size=size))
        stays = np.where(parks & (rng.random(size) < 0.02), rng.exponential(2 * 86400, size), rng.exponential(3, size))
        last = np.minimum(first + 3 + stays, START + DAYS * 86400).round(3)

        def told(values, chosen, unknown, size=size):
            return np.where(rng.random(size) < unknown, "unknown", np.array(values)[chosen]).tolist()

        paints, types = fleet.colors[who], fleet.types[who]
        attributes = told(POSES, poses, 0.15), told(COLORS, paints, 0.25), told(TYPES, types, 0.4)
        categories = np.array(list(map(category_of, TYPES)))[types].tolist()
        traits = zip(cameras.tolist(), *attributes, categories, forward.tolist(), parks.tolist(), strict=True)
        speeds = rng.normal(450, 90, size).clip(0).astype(int).tolist()
        columns = first.tolist(), last.tolist(), paints.tolist(), speeds, fleet.seen(who, poses, cameras), traits
        with database.overhaul() as connection:
            scribe.write(connection, zip(range(start + 1, start + size + 1), *columns, strict=True))
    with database.overhaul() as connection:
        scribe.finish(connection)
        graph.create(connection)


def adopt(database, model):
    """The embeddings are no model's, so after a change of the shipped ALN they may as well be the new one's."""
    with database.overhaul() as connection:
        connection.execute(update(tables.embeddings).where(tables.embeddings.c.model != model).values(model=model))
