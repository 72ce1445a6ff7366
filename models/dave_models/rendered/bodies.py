"""Low-poly vehicle bodies, in metres: x to the right, y forward, z up, the origin on the road under the middle."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from dave_models.rendered.camera import Points

Bgr = tuple[int, int, int]

PAINTS: dict[str, Bgr] = {
    "black": (34, 31, 30), "gray": (146, 143, 140), "white": (246, 245, 243), "red": (36, 32, 200),
    "green": (66, 135, 38), "orange": (22, 122, 244), "yellow": (36, 220, 248), "golden": (88, 168, 202),
    "brown": (42, 70, 112), "blue": (192, 92, 30),
}  # fmt: skip
GLASS, TYRE, HUB = (84, 66, 50), (24, 24, 24), (180, 178, 175)
HEAD_LAMP, TAIL_LAMP = (330, 400, 400), (40, 30, 400)  # Over 255, so that they stay bright on the shaded side.
SILL_M = 0.3


@dataclass(frozen=True)
class Block:
    """A box that narrows towards its roof. `rear` and `front` are shares of the length, from the tail."""

    rear: float
    front: float
    top_m: float
    rear_slope_m: float = 0.05
    front_slope_m: float = 0.05
    taper_m: float = 0.04
    windows: int = 0  # On each side.


@dataclass(frozen=True)
class Shape:
    """A hull with blocks on top of it, listed from the tail."""

    length_m: float
    width_m: float
    hull_top_m: float
    wheel_radius_m: float
    blocks: tuple[Block, ...]


SHAPES = {
    "sedan": Shape(4.7, 1.8, 0.88, 0.33, (Block(0.17, 0.73, 1.42, 0.6, 0.7, 0.22, 2),)),
    "hatchback": Shape(3.8, 1.72, 0.9, 0.31, (Block(0.02, 0.76, 1.48, 0.45, 0.7, 0.2, 2),)),
    "suv": Shape(4.7, 1.92, 1.12, 0.4, (Block(0.02, 0.71, 1.78, 0.2, 0.5, 0.16, 3),)),
    "pickup": Shape(5.4, 1.95, 1.15, 0.41, (Block(0.39, 0.75, 1.85, 0.1, 0.5, 0.16, 2),)),
    "van": Shape(5.2, 2.0, 1.2, 0.35, (Block(0.01, 0.62, 2.2, 0.05, 0, 0.1), Block(0.62, 0.89, 2.2, 0, 0.7, 0.1, 1))),
    "bus": Shape(10.5, 2.5, 1.4, 0.5, (Block(0.005, 0.99, 2.95, 0.08, 0.15, 0.06, 7),)),
    "truck": Shape(7.4, 2.4, 1.25, 0.5, (Block(0.01, 0.72, 3.2, 0, 0, 0), Block(0.75, 0.98, 2.5, 0, 0.3, 0.12, 1))),
}


@dataclass(frozen=True)
class Body:
    """Convex faces in an order that paints correctly from above, once those that face away are dropped."""

    corners_m: Points  # (corners, 3), face after face.
    starts: list[int]  # Where each face's corners begin, then their total.
    normals: Points  # (faces, 3), outward.
    colors: Points  # (faces, 3) BGR, unlit.


def _box(half_width: float, rear: float, front: float, floor: float, block: Block) -> list[Points]:
    """Left, right, rear, front and top, each anticlockwise from its lower left corner as seen from outside."""
    plan = np.array([(-half_width, rear), (half_width, rear), (half_width, front), (-half_width, front)])
    taper, back, fore = block.taper_m, block.rear_slope_m, block.front_slope_m
    roof = plan + np.array([(taper, back), (-taper, back), (-taper, -fore), (taper, -fore)])
    corners = np.column_stack([np.vstack([plan, roof]), np.repeat([floor, block.top_m], 4)])
    return list(corners[[[3, 0, 4, 7], [1, 2, 6, 5], [0, 1, 5, 4], [2, 3, 7, 6], [4, 5, 6, 7]]])


def _patch(face: Points, left: float, right: float, low: float, high: float) -> Points:
    """Part of a four-cornered face, given in shares of its width and height."""
    shares = ((left, low), (right, low), (right, high), (left, high))
    patch: Points = np.array([((1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v) for u, v in shares]) @ face
    return patch


@cache
def body(kind: str, color: str, *, front_is_nearer: bool) -> Body:
    """Build one body. Its blocks are painted far to near, so their order depends on where the camera is."""
    shape, paint = SHAPES[kind], PAINTS[color]
    half, tail, radius = shape.width_m / 2, -shape.length_m / 2, shape.wheel_radius_m
    axles = (tail * 0.6, -tail * 0.62)
    faces: list[tuple[Points, Bgr]] = []

    hull = _box(half, tail, -tail, SILL_M, Block(0, 1, shape.hull_top_m, 0.04, 0.12))
    for side in (-1, 1):  # Treads are all that shows of the wheels from straight ahead or behind.
        for axle in axles:
            tread = _box(0.13, axle - radius * 0.6, axle + radius * 0.6, 0, Block(0, 1, SILL_M, 0, 0, 0))
            faces += [(face + np.array([side * (half - 0.13), 0, 0]), TYRE) for face in tread[2:4]]
    faces += [(face, paint) for face in hull]
    for end, lamp in ((hull[2], TAIL_LAMP), (hull[3], HEAD_LAMP)):
        faces += [(_patch(end, left, left + 0.2, 0.58, 0.85), lamp) for left in (0.04, 0.76)]
        faces.append((_patch(end, 0.02, 0.98, 0, 0.16), TYRE))
    faces.append((_patch(hull[3], 0.31, 0.69, 0.45, 0.8), TYRE))
    if kind == "pickup":
        faces.append((_patch(hull[4], 0.08, 0.92, 0.02, 0.38), (52, 50, 50)))
    turn = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    for side in (-1, 1):
        disc = np.column_stack([np.zeros_like(turn), side * np.cos(turn), np.sin(turn)]) * radius
        for axle in axles:
            centre = np.array([side * half, axle, radius])
            faces += [(centre + disc, TYRE), (centre + disc * 0.48, HUB)]

    for block in shape.blocks if front_is_nearer else shape.blocks[::-1]:
        rear, front = (tail + share * shape.length_m for share in (block.rear, block.front))
        sides = _box(half - 0.05, rear, front, shape.hull_top_m, block)
        faces += [(face, paint) for face in sides]
        if block.windows:
            pane = 0.92 / block.windows
            for left in 0.04 + pane * np.arange(block.windows):
                faces += [
                    (_patch(face, left + pane * 0.06, left + pane * 0.94, 0.14, 0.82), GLASS) for face in sides[:2]
                ]
            faces += [(_patch(face, 0.07, 0.93, 0.12, 0.88), GLASS) for face in sides[2:4]]

    normals = np.array([np.cross(face[1] - face[0], face[2] - face[1]) for face, _ in faces])
    return Body(
        corners_m=np.vstack([face for face, _ in faces]),
        starts=np.cumsum([0, *(len(face) for face, _ in faces)]).tolist(),
        normals=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        colors=np.array([bgr for _, bgr in faces], dtype=np.float64),
    )
