import type { KeyboardEvent, PointerEvent } from "react";
import type { Point } from "../api/types";

const ARROWS: Record<string, Point> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [STEP, LONG_STEP] = [0.005, 0.05];

/** How far an arrow key moves something, as a share of the picture. */
export function stepOf({ key, shiftKey }: KeyboardEvent): Point | undefined {
  const [arrow, length] = [ARROWS[key], shiftKey ? LONG_STEP : STEP];
  return arrow && [arrow[0] * length, arrow[1] * length];
}

/** Where the pointer is on the element that handles the event, which has the picture's size. */
export function pointOf({ clientX, clientY, currentTarget }: PointerEvent): Point {
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}
