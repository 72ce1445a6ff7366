/** A camera's rules as one list of shapes, which is how they are drawn and edited. */

import type { Camera, Line, Point, Schemas } from "../api/types";

export type Kind = "line" | "zone" | "leg" | "mask" | "region" | "calibration";

export interface Shape extends Pick<Line, "forward_name" | "backward_name" | "one_way"> {
  kind: Kind;
  /** Lines, zones and legs have one. */
  name?: string;
  points: Point[];
  max_stop_seconds?: number | null;
  distances_m?: number[];
}

interface Traits {
  label: string;
  color: string;
  /** How many a camera takes. */
  most: number;
  /** Where the number is fixed. */
  corners?: number;
  named?: boolean;
}

export const KINDS: Record<Kind, Traits> = {
  line: { label: "Line", color: "#fde047", most: 32, corners: 2, named: true },
  zone: { label: "Zone", color: "#4ade80", most: 32, named: true },
  leg: { label: "Leg", color: "#c084fc", most: 12, named: true },
  calibration: { label: "Speed", color: "#22d3ee", most: 1, corners: 4 },
  mask: { label: "Mask", color: "#f87171", most: 32 },
  region: { label: "Region", color: "#e2e8f0", most: 1 },
};

export const titleOf = ({ kind, name }: Shape): string =>
  name ?? (kind === "calibration" ? "Speed calibration" : KINDS[kind].label);

export function shapesOf({ region, masks, calibration, legs, zones, lines }: Camera): Shape[] {
  const of = (kind: Kind, rules: Omit<Shape, "kind">[]) => rules.map((rule) => ({ kind, ...rule }));
  return [
    ...of("region", region ? [{ points: region }] : []),
    ...of(
      "mask",
      masks.map((points) => ({ points })),
    ),
    ...of("calibration", calibration ? [calibration] : []),
    ...of("leg", legs),
    ...of("zone", zones),
    ...of("line", lines),
  ];
}

const only = (shapes: Shape[], wanted: Kind) =>
  shapes.filter(({ kind }) => kind === wanted).map(({ kind, ...rule }) => rule);

/** What counts, and so what a recount takes. The service checks the geometry. */
export const rulesOf = (shapes: Shape[]) =>
  ({
    lines: only(shapes, "line"),
    zones: only(shapes, "zone"),
    legs: only(shapes, "leg"),
    calibration: only(shapes, "calibration")[0] ?? null,
  }) as Schemas["Rules"];

export const areasOf = (shapes: Shape[]) => ({
  masks: only(shapes, "mask").map(({ points }) => points),
  region: only(shapes, "region")[0]?.points ?? null,
});

export const middleOf = (points: Point[]): Point => [
  points.reduce((sum, [x]) => sum + x, 0) / points.length,
  points.reduce((sum, [, y]) => sum + y, 0) / points.length,
];

/** Each corner with the next one round. */
export const edgesOf = (points: Point[]): [Point, Point][] =>
  points.map((point, at) => [point, points[(at + 1) % points.length] ?? point]);

export type Direction = "forward" | "backward";
export const DIRECTIONS: Direction[] = ["forward", "backward"];

export const directionName = (line: Pick<Shape, "forward_name" | "backward_name">, direction: Direction): string =>
  line[`${direction}_name`] || direction;

/** On screen, in degrees clockwise from pointing right. Over a line drawn left to right, forward is down. */
export function headingOf(points: Point[], direction: Direction, aspect: number): number {
  const [[x1, y1] = [0, 0], [x2, y2] = [0, 0]] = points;
  return (Math.atan2(y2 - y1, (x2 - x1) * aspect) * 180) / Math.PI + (direction === "forward" ? 90 : -90);
}
