/** What the wall and the list of cameras share. */

import { Button, Paper } from "@mantine/core";
import { IconDeviceCctv, IconPlus, IconUpload } from "@tabler/icons-react";
import { Link } from "react-router";
import { useIsAdmin } from "../api/hooks";
import type { Camera } from "../api/types";
import { Empty } from "../ui/Empty";
import { STATES } from "./State";

/** By name, id or label. */
export const matching = (cameras: Camera[], sought: string): Camera[] =>
  cameras.filter(({ id, name, labels }) =>
    [id, name, ...Object.values(labels)].join("\n").toLowerCase().includes(sought.trim().toLowerCase()),
  );

/** "14 online · 2 offline" */
export const summaryOf = (cameras: Camera[]): string =>
  Object.entries(STATES)
    .map(([state, { label }]) => [cameras.filter((camera) => camera.state === state).length, label.toLowerCase()])
    .filter(([count]) => count)
    .map((words) => words.join(" "))
    .join(" · ");

export function AddButtons() {
  if (!useIsAdmin()) return null;
  return (
    <>
      <Button component={Link} to="/cameras?add=stream" leftSection={<IconPlus size={16} />}>
        Add a camera
      </Button>
      <Button component={Link} to="/cameras?add=recording" variant="default" leftSection={<IconUpload size={16} />}>
        Upload a recording
      </Button>
    </>
  );
}

export function NoCameras() {
  const hint = useIsAdmin()
    ? "Connect a camera by its URL, or upload a video to have it counted."
    : "An admin can add one.";
  return (
    <Paper>
      <Empty icon={IconDeviceCctv} title="No cameras yet" hint={hint}>
        <AddButtons />
      </Empty>
    </Paper>
  );
}
