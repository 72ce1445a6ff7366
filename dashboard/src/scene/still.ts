import { useQuery } from "@tanstack/react-query";
import { dataOf, http } from "../api/client";
import { dataUrl, jpegUrl } from "../api/files";
import { isRunning, ofCamera } from "../api/hooks";
import type { Camera } from "../api/types";

export interface Still {
  url: string;
  aspect: number;
}

export async function stillOf(url: string): Promise<Still> {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  return { url, aspect: image.naturalWidth / image.naturalHeight };
}

const hasSnapshot = (camera: Camera) => isRunning(camera) || camera.state === "finished";

async function fetchStill(camera: Camera): Promise<Still> {
  const path = ofCamera(camera.id);
  if (hasSnapshot(camera)) {
    return stillOf(
      await dataUrl(await dataOf(http.GET("/v1/cameras/{camera_id}/snapshot", { ...path, parseAs: "blob" }))),
    );
  }
  const trial = await dataOf(http.POST("/v1/cameras/{camera_id}/test", { ...path, body: {} }));
  if (!trial.picture) throw new Error(trial.error ?? "There is no picture.");
  return stillOf(jpegUrl(trial.picture));
}

/** One frame of a camera. With `connecting`, which takes an admin, also of one that is disabled. */
export function useStill(camera: Camera | undefined, { connecting = false } = {}) {
  return useQuery({
    queryKey: ["still", camera?.id, camera?.url, camera?.state === "finished"],
    queryFn: () => fetchStill(camera as Camera),
    enabled: !!camera && (hasSnapshot(camera) || (connecting && camera.state === "disabled")),
    staleTime: 60_000,
  });
}
