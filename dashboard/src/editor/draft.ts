/** The rules while they are being edited, and all that can be done to them. */

import type { Point } from "../api/types";
import { KINDS, type Kind, middleOf, type Shape } from "../scene/shapes";

export interface Drawing {
  kind: Kind;
  points: Point[];
}

export interface Draft {
  shapes: Shape[];
  /** The shapes before each step, for undoing. */
  past: Shape[][];
  selected?: number;
  /** Whether the selected shape has just been drawn. */
  fresh?: boolean;
  drawing?: Drawing;
  /** Changes with the same gesture, such as one drag, are one step. */
  gesture?: string;
}

export type Action =
  | { type: "begin"; kind: Kind }
  | { type: "place"; point: Point }
  | { type: "unplace" | "finish" | "cancel" | "remove" | "undo" }
  | { type: "select"; index?: number }
  | { type: "change"; fields: Partial<Shape>; gesture: string }
  | { type: "reset"; shapes: Shape[] };

export const draftOf = (shapes: Shape[]): Draft => ({ shapes, past: [] });
export const canFinish = ({ kind, points }: Drawing): boolean => points.length >= (KINDS[kind].corners ?? 3);

export function edit(draft: Draft, action: Action): Draft {
  const { shapes, past, selected, drawing } = draft;
  switch (action.type) {
    case "begin":
      return { shapes, past, drawing: { kind: action.kind, points: [] } };
    case "place": {
      if (!drawing) return draft;
      const points = [...drawing.points, inPicture(action.point)];
      const longer = { ...draft, drawing: { ...drawing, points } };
      return points.length === KINDS[drawing.kind].corners ? edit(longer, { type: "finish" }) : longer;
    }
    case "unplace":
      return { ...draft, drawing: drawing && { ...drawing, points: drawing.points.slice(0, -1) } };
    case "finish":
      if (!drawing || !canFinish(drawing)) return draft;
      return {
        shapes: [...shapes, shapeOf(drawing, shapes)],
        past: [...past, shapes],
        selected: shapes.length,
        fresh: true,
      };
    case "cancel":
      return { shapes, past };
    case "select":
      return action.index === selected && !drawing ? draft : { shapes, past, selected: action.index };
    case "change":
      return {
        ...draft,
        shapes: shapes.map((shape, index) => (index === selected ? { ...shape, ...action.fields } : shape)),
        past: action.gesture === draft.gesture ? past : [...past, shapes],
        gesture: action.gesture,
      };
    case "remove":
      return { shapes: shapes.filter((_, index) => index !== selected), past: [...past, shapes] };
    case "undo": {
      const before = past.at(-1) ?? shapes;
      return {
        shapes: before,
        past: past.slice(0, -1),
        selected: before.length === shapes.length ? selected : undefined,
      };
    }
    case "reset":
      return draftOf(action.shapes);
  }
}

function shapeOf({ kind, points }: Drawing, others: Shape[]): Shape {
  if (kind === "calibration") return { kind, points, distances_m: [0, 0] };
  if (!KINDS[kind].named) return { kind, points };
  let number = 1;
  while (others.some(({ name }) => name === `${KINDS[kind].label} ${number}`)) number++;
  return { kind, points, name: `${KINDS[kind].label} ${number}` };
}

const share = (value: number) => Math.round(1e4 * Math.min(Math.max(value, 0), 1)) / 1e4;
export const inPicture = ([x, y]: Point): Point => [share(x), share(y)];

/** One corner, or without `corner` all of them, which stop together at the picture's edge. */
export function moved(points: Point[], [dx, dy]: Point, corner?: number): Point[] {
  const moving = points.filter((_, at) => corner === undefined || at === corner);
  const limited = (step: number, values: number[]) =>
    Math.min(Math.max(step, -Math.min(...values)), 1 - Math.max(...values));
  const [across, down] = [
    limited(
      dx,
      moving.map(([x]) => x),
    ),
    limited(
      dy,
      moving.map(([, y]) => y),
    ),
  ];
  return points.map((point) => (moving.includes(point) ? inPicture([point[0] + across, point[1] + down]) : point));
}

export function withCornerAfter(points: Point[], corner: number): Point[] {
  const side = [...points, ...points].slice(corner, corner + 2);
  return points.toSpliced(corner + 1, 0, inPicture(middleOf(side)));
}

/** What is still to be filled in. The service checks all else. */
export function unfinished(shapes: Shape[]): string | undefined {
  if (shapes.some(({ name }) => name?.trim() === "")) return "Every line, zone and leg needs a name.";
  if (shapes.some(({ distances_m }) => distances_m?.includes(0))) return "The speed calibration needs its distances.";
}
