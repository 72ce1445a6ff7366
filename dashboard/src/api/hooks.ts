import { api } from "./client";
import type { Camera } from "./types";

const FOLLOWING_MS = 4000;
const CHANGING_MS = 1000;

export const useMe = () => api.useQuery("get", "/v1/me", {}, { staleTime: Infinity });
export const useIsAdmin = (): boolean => useMe().data?.role === "admin";

export const isRecording = (camera: Camera): boolean => camera.progress != null || camera.state === "finished";
export const isRunning = ({ state }: Camera): boolean => state === "online" || state === "degraded";
export const nameOf = (camera: Camera): string => camera.name || camera.id;

const isChanging = (camera: Camera) => camera.state === "starting" || (isRecording(camera) && isRunning(camera));

/** Only the shell polls. That is also how the page learns that the service is away, or back. */
export function usePolledCameras(): void {
  api.useQuery(
    "get",
    "/v1/cameras",
    {},
    {
      refetchOnWindowFocus: true,
      refetchInterval: ({ state }) => (state.error || state.data?.items.some(isChanging) ? CHANGING_MS : FOLLOWING_MS),
    },
  );
}

export const useCameras = () => api.useQuery("get", "/v1/cameras", {}, { staleTime: Infinity, select: itemsOf });
const itemsOf = (page: { items: Camera[] }) => page.items;

/** Names by id. The history of a deleted camera goes by its id. */
export function useCameraNames(): (id: string) => string {
  const { data: names } = api.useQuery("get", "/v1/cameras", {}, { staleTime: Infinity, select: namesOf });
  return (id) => names?.find(([known]) => known === id)?.[1] ?? id;
}

/** Where cameras share a name, each has its id after it. */
function namesOf({ items }: { items: Camera[] }): [string, string][] {
  const alike = Map.groupBy(items, nameOf);
  return items.map((each) => [each.id, nameOf(each) + (alike.get(nameOf(each))?.[1] ? ` (${each.id})` : "")]);
}

export const ofCamera = (camera_id: string) => ({ params: { path: { camera_id } } });
export const ofVehicle = (vehicle_id: string) => ({ params: { path: { vehicle_id } } });
