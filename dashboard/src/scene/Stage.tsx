import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import type { Camera, Point } from "../api/types";
import styles from "./scene.module.css";

export const WIDE = 16 / 9;
export const aspectOf = (camera?: Camera): number =>
  camera?.width && camera.height ? camera.width / camera.height : WIDE;

/** The picture's size on the page, in CSS pixels. */
export interface Size {
  width: number;
  height: number;
}

export const inPixels = ([x, y]: Point, { width, height }: Size): Point => [x * width, y * height];

/** Known before the first paint, which Mantine's `useElementSize` would miss by two frames. */
function useSize() {
  const ref = useRef<HTMLDivElement>(null);
  const [[width, height], setSize] = useState<Point>([0, 0]);
  useLayoutEffect(() => {
    const element = ref.current as HTMLDivElement;
    const measure = () =>
      setSize((old) => {
        const { width, height } = element.getBoundingClientRect();
        return old[0] === width && old[1] === height ? old : [width, height];
      });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return { ref, width, height };
}

interface Props {
  /** Of the picture. */
  aspect: number;
  /** Of the black screen in which it is centred. Default: the picture's, unless that is too high for the window. */
  screen?: number;
  /** What covers the whole screen. */
  over?: ReactNode;
  /** Layers, each the size of the picture. */
  children(size: Size): ReactNode;
}

export function Stage({ aspect, screen, over, children }: Props) {
  const { ref, width, height } = useSize();
  return (
    <div className={styles.screen} style={{ aspectRatio: screen ?? aspect }}>
      <div
        ref={ref}
        className={styles.picture}
        style={{ aspectRatio: aspect, width: `min(100cqw, ${100 * aspect}cqh)` }}
      >
        {width > 0 && children({ width, height })}
      </div>
      {over}
    </div>
  );
}

/** Words in place of a picture, or over a stale one. */
export function Notice({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className={styles.notice}>
      <strong>{title}</strong>
      {children && <span>{children}</span>}
    </div>
  );
}
