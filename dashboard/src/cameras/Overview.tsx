import { Button, Paper, Stack } from "@mantine/core";
import { Link } from "react-router";
import { api } from "../api/client";
import { isRunning, ofCamera, useIsAdmin } from "../api/hooks";
import type { Camera } from "../api/types";
import { Counts } from "../live/Counts";
import { Feed } from "../live/Feed";
import { Screen } from "../live/Screen";
import { useTallies } from "../live/tallies";
import { useTraffic } from "../live/traffic";
import { amount, number, recent } from "../text/format";
import { cameraAddress } from "../ui/address";
import { Facts } from "../ui/Facts";
import { WithAside } from "../ui/Layout";
import { Panel } from "../ui/Page";
import { Reading, StateBadge } from "./State";

export function Overview({ camera }: { camera: Camera }) {
  const traffic = useTraffic(camera.id);
  const tallies = useTallies([camera], traffic)(camera);
  const wantsLine = useIsAdmin() && camera.lines.length === 0;
  const facts = {
    State: <StateBadge camera={camera} />,
    "Frame rate": camera.fps != null && amount(camera.fps, "fps", 1),
    Picture: camera.width && `${camera.width}×${camera.height}`,
    "Last frame": camera.last_frame_time && recent(camera.last_frame_time),
    Source: camera.simulated ? "Simulated" : camera.url,
    Id: camera.id,
  };
  const aside = (
    <>
      <Panel title="Counts" hint="Choose one to see its vehicles.">
        <Counts camera={camera} traffic={traffic} tallies={tallies} />
        {wantsLine && (
          <Button component={Link} to={cameraAddress(camera.id, "rules")} variant="light">
            Draw a counting line
          </Button>
        )}
      </Panel>
      {camera.zones.length > 0 && isRunning(camera) && <Occupancy camera={camera} />}
      <Panel title="Status">
        <Reading camera={camera} />
        <Facts facts={facts} />
      </Panel>
    </>
  );
  return (
    <Stack>
      <WithAside aside={aside}>
        <Paper withBorder={false}>
          <Screen camera={camera} traffic={traffic} />
        </Paper>
        <Feed traffic={traffic} />
      </WithAside>
    </Stack>
  );
}

function Occupancy({ camera }: { camera: Camera }) {
  const zones = api.useQuery("get", "/v1/cameras/{camera_id}/zones", ofCamera(camera.id), { refetchInterval: 2000 });
  const facts = Object.fromEntries(zones.data?.items.map(({ zone, occupancy }) => [zone, number(occupancy)]) ?? []);
  return (
    <Panel title="In the zones now">
      <Facts facts={facts} />
    </Panel>
  );
}
