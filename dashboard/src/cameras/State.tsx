import { Badge, Box, Progress } from "@mantine/core";
import { isRecording, isRunning } from "../api/hooks";
import type { Camera } from "../api/types";
import { percent } from "../text/format";

export const STATES: Record<Camera["state"], { label: string; color: string }> = {
  online: { label: "Online", color: "green" },
  degraded: { label: "Degraded", color: "orange" },
  offline: { label: "Offline", color: "red" },
  starting: { label: "Connecting", color: "blue" },
  finished: { label: "Finished", color: "gray" },
  disabled: { label: "Disabled", color: "gray" },
};

export const isBeingRead = (camera: Camera): boolean => isRecording(camera) && isRunning(camera);

export function StateBadge({ camera }: { camera: Camera }) {
  const { label, color } = STATES[camera.state];
  return (
    <Badge color={color} miw="max-content">
      {isBeingRead(camera) ? `Analysing, ${percent(camera.progress ?? 0)}` : label}
    </Badge>
  );
}

/** For a tile: a dot while all is well, and words where the picture would not tell. */
export function StateDot({ camera }: { camera: Camera }) {
  const { label, color } = STATES[camera.state];
  const worded = camera.state === "degraded" || isRecording(camera);
  if (!worded) return <Box w={8} h={8} bdrs={4} bg={`${color}.5`} role="img" aria-label={label} />;
  return (
    <Badge color={color} variant="filled" size="sm" mt={1}>
      {isBeingRead(camera) ? percent(camera.progress ?? 0) : label}
    </Badge>
  );
}

export function Reading({ camera }: { camera: Camera }) {
  if (!isBeingRead(camera)) return null;
  return <Progress value={100 * (camera.progress ?? 0)} size="sm" mt={6} aria-label="Analysed" />;
}
