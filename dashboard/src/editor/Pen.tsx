import { type Dispatch, type KeyboardEvent, type PointerEvent, useEffect, useRef, useState } from "react";
import type { Point } from "../api/types";
import { outline } from "../scene/Figures";
import { inPixels, type Size } from "../scene/Stage";
import { KINDS } from "../scene/shapes";
import { type Action, type Drawing, inPicture } from "./draft";
import styles from "./editor.module.css";
import { pointOf, stepOf } from "./steps";

const SAME_SPOT_PX = 10;

interface Props {
  drawing: Drawing;
  size: Size;
  dispatch: Dispatch<Action>;
  /** The id of the instructions. */
  describedBy: string;
}

/** Covers the picture while a shape is drawn. The pointer and the arrow keys move the same cross. */
export function Pen({ drawing: { kind, points }, size, dispatch, describedBy }: Props) {
  const [cross, setCross] = useState<Point>([0.5, 0.5]);
  const surface = useRef<SVGSVGElement>(null);
  useEffect(() => surface.current?.focus(), []);

  const isOn = (point: Point, other?: Point) =>
    !!other && Math.hypot(...inPixels([point[0] - other[0], point[1] - other[1]], size)) < SAME_SPOT_PX;
  const place = (point: Point) =>
    dispatch(isOn(point, points[0]) || isOn(point, points.at(-1)) ? { type: "finish" } : { type: "place", point });
  const follow = (event: PointerEvent) => setCross(inPicture(pointOf(event)));
  const press = (event: PointerEvent) => {
    event.currentTarget.setPointerCapture(event.pointerId);
    follow(event);
    if (points.length === 0) place(pointOf(event)); // At once, so that a line can be dragged out as well.
  };
  const type = (event: KeyboardEvent) => {
    const step = stepOf(event);
    if (step) setCross(inPicture([cross[0] + step[0], cross[1] + step[1]]));
    else if (event.key === " ") place(cross);
    else if (event.key === "Enter") dispatch({ type: "finish" });
    else if (event.key === "Backspace") dispatch({ type: "unplace" });
    else if (event.key === "Escape") dispatch({ type: "cancel" });
    else return;
    event.preventDefault();
  };

  const [x, y] = inPixels(cross, size);
  return (
    <svg
      ref={surface}
      className={styles.pen}
      color={KINDS[kind].color}
      role="application"
      aria-label="Drawing"
      aria-describedby={describedBy}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes keys of its own
      tabIndex={0}
      onPointerDown={press}
      onPointerMove={follow}
      onPointerUp={(event) => place(pointOf(event))}
      onKeyDown={type}
    >
      <polygon points={outline([...points, cross], size)} />
      {points.map((point) => (
        <circle key={String(point)} cx={inPixels(point, size)[0]} cy={inPixels(point, size)[1]} r={4} />
      ))}
      <path d={`M${x - 12} ${y}h24M${x} ${y - 12}v24`} />
    </svg>
  );
}
