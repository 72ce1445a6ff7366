import { type Dispatch, type KeyboardEvent, type PointerEvent, useRef } from "react";
import type { Point } from "../api/types";
import { outline, ShapeFigure } from "../scene/Figures";
import { inPixels, type Size } from "../scene/Stage";
import { edgesOf, KINDS, middleOf, type Shape, titleOf } from "../scene/shapes";
import { type Action, type Draft, moved, withCornerAfter } from "./draft";
import styles from "./editor.module.css";
import { pointOf, stepOf } from "./steps";

const DRAG_FROM_PX = 3;

interface Drag {
  points: Point[];
  /** Without one, the whole shape moves. */
  corner?: number;
  from?: Point;
  gesture?: string;
}

/** The shapes, which can be picked and moved, and the corners of the one that is picked. */
export function Board({ draft, size, dispatch }: { draft: Draft; size: Size; dispatch: Dispatch<Action> }) {
  const drag = useRef<Drag>(undefined);
  const selected = draft.shapes[draft.selected ?? -1];
  const setPoints = (points: Point[], gesture: string) => dispatch({ type: "change", fields: { points }, gesture });

  const grab = (index: number, { points }: Shape) => {
    dispatch({ type: "select", index });
    drag.current = { points };
  };
  // The shapes' own handlers come first, and say what was hit.
  const press = (event: PointerEvent) => {
    if (!drag.current) return dispatch({ type: "select" });
    drag.current.from = pointOf(event);
    event.currentTarget.setPointerCapture(event.pointerId);
  };
  const move = (event: PointerEvent) => {
    const [held, [x, y]] = [drag.current, pointOf(event)];
    if (!held?.from) return;
    const step: Point = [x - held.from[0], y - held.from[1]];
    if (Math.hypot(...inPixels(step, size)) > DRAG_FROM_PX) held.gesture ??= `drag ${event.timeStamp}`;
    if (held.gesture) setPoints(moved(held.points, step, held.corner), held.gesture);
  };
  const release = () => {
    drag.current = undefined;
  };
  const grabCorner = (points: Point[], corner: number) => {
    drag.current = { points, corner };
  };
  const grabNewCorner = (points: Point[], side: number, gesture: string) => {
    drag.current = { points: withCornerAfter(points, side), corner: side + 1, gesture };
    setPoints(drag.current.points, gesture);
  };
  const type = (event: KeyboardEvent, { kind, points }: Shape, corner: number) => {
    const [step, free, once] = [stepOf(event), !KINDS[kind].corners, `key ${event.timeStamp}`];
    if (step) setPoints(moved(points, step, corner), `nudge ${corner}`);
    else if (event.key === "+" && free) setPoints(withCornerAfter(points, corner), once);
    else if (["Delete", "Backspace"].includes(event.key) && free && points.length > 3)
      setPoints(points.toSpliced(corner, 1), once);
    else return;
    event.preventDefault();
  };

  const at = (point: Point) => `translate(${inPixels(point, size)})`;
  const sides = selected && !KINDS[selected.kind].corners ? edgesOf(selected.points) : [];
  return (
    <svg
      className={styles.board}
      aria-label="The rules on the picture"
      data-holding={!!selected}
      onPointerDown={press}
      onPointerMove={move}
      onLostPointerCapture={release}
    >
      {draft.shapes.map((shape, index) => (
        <g key={index} opacity={selected && shape !== selected ? 0.75 : 1}>
          <ShapeFigure shape={shape} size={size} captions />
          <polygon
            className={styles.grip}
            data-selected={shape === selected}
            points={outline(shape.points, size)}
            onPointerDown={() => grab(index, shape)}
          />
        </g>
      ))}
      {selected && (
        <g color={KINDS[selected.kind].color}>
          {sides.map((side, index) => (
            <circle
              key={index}
              className={styles.spare}
              r={4}
              transform={at(middleOf(side))}
              onPointerDown={(event) => grabNewCorner(selected.points, index, `drag ${event.timeStamp}`)}
            />
          ))}
          {selected.points.map((point, corner) => (
            // biome-ignore lint/a11y/useSemanticElements: SVG has no buttons
            <g
              key={corner}
              className={styles.corner}
              transform={at(point)}
              role="button"
              tabIndex={0}
              aria-label={`${titleOf(selected)}, point ${corner + 1}`}
              onPointerDown={() => grabCorner(selected.points, corner)}
              onKeyDown={(event) => type(event, selected, corner)}
            >
              <circle r={selected.kind === "calibration" ? 9 : 6} />
              {selected.kind === "calibration" && <text>{corner + 1}</text>}
            </g>
          ))}
        </g>
      )}
    </svg>
  );
}
