"""The rendered clip that most tests use, and the truth about it."""

from collections import Counter, defaultdict

from dave.schema.geometry import Line
from dave_models.rendered.scene import RoadScene

WIDTH, HEIGHT, FPS = 640, 360, 10
ROAD = RoadScene(0, width=WIDTH, height=HEIGHT)
TIMES = [frame / FPS for frame in range(12 * FPS)]
LINE = Line(name="across", points=((0, 0.55), (1, 0.55)))


def true_tracks():
    tracks = defaultdict(list)
    for seconds in TIMES:
        for vehicle in ROAD.vehicles(seconds):
            tracks[vehicle.id].append(vehicle)
    return list(tracks.values())


def true_crossings():
    row = LINE.points[0][1] * HEIGHT
    ends = [(track[0].box_px[3] > row, track[-1].box_px[3] > row) for track in true_tracks()]
    return Counter("forward" if last else "backward" for first, last in ends if first != last)
