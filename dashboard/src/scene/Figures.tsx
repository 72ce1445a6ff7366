/** What is drawn over a picture, as parts of an SVG of the picture's size. */

import { memo } from "react";
import type { Point } from "../api/types";
import { amount } from "../text/format";
import { CATEGORY_COLORS } from "../text/vehicles";
import { inPixels, type Size } from "./Stage";
import styles from "./scene.module.css";
import {
  DIRECTIONS,
  type Direction,
  directionName,
  edgesOf,
  headingOf,
  KINDS,
  middleOf,
  type Shape,
  titleOf,
} from "./shapes";

const FORBIDDEN = "#f87171";

export const outline = (points: Point[], size: Size): string => points.map((point) => inPixels(point, size)).join(" ");

/** Kept within the picture. */
export function Caption({ at: [x, y], size, children }: { at: Point; size: Size; children: string }) {
  const half = 3.6 * children.length + 4;
  const within = (value: number, margin: number, length: number) => Math.min(Math.max(value, margin), length - margin);
  return (
    <text className={styles.caption} x={within(x, half, size.width)} y={within(y, 10, size.height)}>
      {children}
    </text>
  );
}

interface Props {
  shape: Shape;
  size: Size;
}

export function ShapeFigure({ shape, size, captions }: Props & { captions: boolean }) {
  return (
    <g className={styles.shape} data-kind={shape.kind} color={KINDS[shape.kind].color}>
      <polygon points={outline(shape.points, size)} />
      {shape.kind === "line" &&
        DIRECTIONS.map((direction) => (
          <Arrow key={direction} shape={shape} size={size} direction={direction} named={captions} />
        ))}
      {captions &&
        captionsOf(shape, size).map(({ key, at, text }) => (
          <Caption key={key} at={at} size={size}>
            {text}
          </Caption>
        ))}
    </g>
  );
}

function captionsOf(shape: Shape, size: Size): { key: number; at: Point; text: string }[] {
  const points = shape.points.map((point) => inPixels(point, size));

  if (shape.kind === "calibration") {
    const sides = edgesOf(points).slice(0, shape.distances_m?.length);
    return sides.map((side, key) => ({
      key,
      at: middleOf(side),
      text: amount(shape.distances_m?.[key] || null, "m", 1),
    }));
  }
  if (shape.kind === "region") return [];
  const [x, y] = middleOf(points);
  const [top = [x, y]] = points.toSorted((one, other) => one[1] - other[1]);
  return [{ key: 0, at: shape.kind === "line" ? [top[0], top[1] - 16] : [x, y], text: titleOf(shape) }];
}

function Arrow({ shape, size, direction, named }: Props & { direction: Direction; named: boolean }) {
  const [x, y] = inPixels(middleOf(shape.points), size);
  const degrees = headingOf(shape.points, direction, size.width / size.height);
  const [across, down] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  const name = directionName(shape, direction);
  const length = named ? 24 : 13;
  return (
    <g color={shape.one_way && shape.one_way !== direction ? FORBIDDEN : undefined}>
      <path d={`M4 0H${length}m-5-4 5 4-5 4`} strokeWidth={2} transform={`translate(${x} ${y}) rotate(${degrees})`} />
      {named && (
        <Caption at={[x + across * (length + 8 + 3.4 * name.length), y + down * (length + 12)]} size={size}>
          {name}
        </Caption>
      )}
    </g>
  );
}

export interface Trace {
  id: string;
  category: string;
  /** Time, x, y and the box's size. */
  path: [number, number, number, ...number[]][];
}

/** Where vehicles went. An arrowhead ends each path. */
export const Traces = memo(function Traces({ traces, width, height }: Size & { traces: Trace[] }) {
  const alone = traces.length === 1;
  return (
    <g
      fill="none"
      strokeWidth={alone ? 3 : 1.25}
      strokeOpacity={alone ? 1 : 0.5}
      strokeLinejoin="round"
      strokeLinecap="round"
      pointerEvents="none"
      data-traces={traces.length}
    >
      {traces.map(({ id, category, path }) => (
        <path
          key={id}
          stroke={CATEGORY_COLORS[category]}
          d={arrowAlong(
            path.map(([, x, y]) => inPixels([x, y], { width, height })),
            alone ? 11 : 6,
          )}
        />
      ))}
    </g>
  );
});

function arrowAlong(points: Point[], headPx: number): string {
  const [end, before = points[0]] = [points.at(-1), points.at(-4)];
  if (!end || !before) return "";
  const heading = Math.atan2(end[1] - before[1], end[0] - before[0]);
  const barb = (turn: number) => [
    end[0] - headPx * Math.cos(heading + turn),
    end[1] - headPx * Math.sin(heading + turn),
  ];
  return `M${points.join("L")}M${barb(0.5)}L${end}L${barb(-0.5)}`;
}
