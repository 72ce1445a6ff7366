import type { ReactNode } from "react";
import { isRunning } from "../api/hooks";
import type { Camera } from "../api/types";
import { STATES } from "../cameras/State";
import { ShapeFigure } from "../scene/Figures";
import { aspectOf, Notice, Stage } from "../scene/Stage";
import { shapesOf } from "../scene/shapes";
import { useStill } from "../scene/still";
import { reason } from "../text/format";
import { LivePicture } from "./LivePicture";
import type { Traffic } from "./traffic";

const CAPTIONS_FROM_PX = 440;

interface Props {
  camera: Camera;
  traffic: Traffic;
  screen?: number;
  children?: ReactNode;
}

/** A camera's picture with its lines, zones and legs, or why there is none. */
export function Screen({ camera, traffic, screen, children }: Props) {
  const finished = camera.state === "finished";
  const still = useStill(finished ? camera : undefined).data;
  const showing = isRunning(camera) || !!still;
  const shapes = showing ? shapesOf(camera).filter(({ name }) => name) : [];
  const over = (
    <>
      {!showing && <Notice title={STATES[camera.state].label}>{camera.last_error && reason(camera.last_error)}</Notice>}
      {children}
    </>
  );
  return (
    <Stage aspect={still?.aspect ?? aspectOf(camera)} screen={screen} over={over}>
      {(size) => (
        <>
          {isRunning(camera) && <LivePicture camera={camera} size={size} traffic={traffic} />}
          {still && <img src={still.url} alt="Its last frame" />}
          <svg aria-hidden="true">
            {shapes.map((shape) => (
              <ShapeFigure
                key={shape.kind + shape.name}
                shape={shape}
                size={size}
                captions={size.width > CAPTIONS_FROM_PX}
              />
            ))}
          </svg>
        </>
      )}
    </Stage>
  );
}
