import { useDocumentVisibility, useIntersection, useMergedRef } from "@mantine/hooks";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import type { Camera, LiveFrame } from "../api/types";
import { Notice, type Size } from "../scene/Stage";
import { Painter } from "./painter";
import { feeds } from "./pictures";
import type { Traffic } from "./traffic";

/** In the screen's own pixels. Up to here the small picture looks sharp enough. */
const SMALL_UP_TO_PX = 560;
const STALE_SECONDS = 5;

/** It asks for pictures only while it is on screen in a visible tab. */
export function LivePicture({ camera, size, traffic }: { camera: Camera; size: Size; traffic: Traffic }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { ref: observed, entry } = useIntersection();
  const watched = useDocumentVisibility() === "visible" && entry?.isIntersecting !== false;
  const feed = feeds[Math.max(size.width, size.height) * devicePixelRatio > SMALL_UP_TO_PX ? "large" : "small"];
  const staleMs = 1000 * Math.max(STALE_SECONDS, 3 * (camera.poll_seconds ?? 0));
  const [stale, setStale] = useState(false);
  const shownSize = useEffectEvent(() => size);

  useEffect(() => {
    if (!watched || !canvas.current) return;
    const painter = new Painter(canvas.current, (id) => traffic.vehicle(id));
    let timer = setTimeout(setStale, staleMs, true);
    let decoding = false;
    const show = async (frame: LiveFrame, jpeg: Blob) => {
      if (decoding) return; // A slow browser leaves frames out, and so never falls behind.
      decoding = true;
      clearTimeout(timer);
      timer = setTimeout(setStale, staleMs, true);
      const picture = await createImageBitmap(jpeg).finally(() => {
        decoding = false;
      });
      painter.paint(frame, picture, shownSize());
      picture.close();
      setStale(false);
    };
    const stop = feed.watch(camera.id, show);
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [watched, feed, camera.id, traffic, staleMs]);

  return (
    <>
      <canvas ref={useMergedRef(canvas, observed)} />
      {stale && <Notice title="Waiting for pictures" />}
    </>
  );
}
