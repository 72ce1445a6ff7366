import { Alert, Anchor, Badge, Group, Progress, SimpleGrid, Stack, Text } from "@mantine/core";
import { IconAlertTriangle, IconCircleCheck } from "@tabler/icons-react";
import { Link } from "react-router";
import { api } from "../api/client";
import { useCameraNames } from "../api/hooks";
import type { Schemas } from "../api/types";
import { amount, bytes, duration, NOTHING, number, percent, plural, recent, word } from "../text/format";
import { cameraAddress } from "../ui/address";
import { DataTable } from "../ui/DataTable";
import { Facts, Figure, Figures } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { Panel } from "../ui/Page";
import { Jobs } from "./Jobs";

type System = Schemas["System"];

const WORKER_COLORS = { working: "green", standby: "gray", down: "red" };
const DISK_COLORS = { ok: "blue", low: "orange", full: "red" };
const NAMES: Record<string, string> = {
  aln: "ALN",
  api: "API",
  total: "Frame to database",
  sqlite: "SQLite",
  postgresql: "PostgreSQL",
};
const named = (key: string) => NAMES[key] ?? word(key);

export function Health() {
  const system = api.useQuery("get", "/v1/system", {}, { refetchInterval: 3000 });
  return (
    <Loaded query={system}>
      {(now) => (
        <Stack>
          <Alerts alerts={now.alerts} />
          <Headlines system={now} />
          <SimpleGrid cols={{ base: 1, md: 2 }}>
            <Stack>
              <Workers system={now} />
              <Disk disk={now.disk} />
              <Jobs />
            </Stack>
            <Stack>
              <Latency system={now} />
              <Queues system={now} />
              {now.dropping.length > 0 && <Dropping system={now} />}
            </Stack>
          </SimpleGrid>
        </Stack>
      )}
    </Loaded>
  );
}

function CameraLink({ id }: { id: string }) {
  return (
    <Anchor component={Link} to={cameraAddress(id)}>
      {useCameraNames()(id)}
    </Anchor>
  );
}

function Alerts({ alerts }: Pick<System, "alerts">) {
  if (alerts.length === 0)
    return (
      <Alert color="green" icon={<IconCircleCheck />} py="sm">
        All is well.
      </Alert>
    );
  return alerts.map(({ name, severity, message, cameras }) => (
    <Alert key={name + message} color={severity === "critical" ? "red" : "orange"} icon={<IconAlertTriangle />} py="sm">
      {message}
      <Group gap="0 12px">
        {cameras.map((id) => (
          <CameraLink key={id} id={id} />
        ))}
      </Group>
    </Alert>
  ));
}

function Headlines({ system: { cameras, frames, disk, device, database, latency } }: { system: System }) {
  const { online = 0, offline = 0, degraded = 0 } = cameras;
  const total = latency.find(({ stage }) => stage === "total");
  return (
    <Figures>
      <Figure name="Cameras online" hint={`${offline} offline, ${degraded} degraded`}>
        {number(online)}
      </Figure>
      <Figure name="Frames a second" hint={`${percent(frames.dropped_share)} dropped`}>
        {number(frames.analysed_per_second)}
      </Figure>
      <Figure name="Frame to database" hint="95% are quicker">
        {amount(total?.p95_ms, "ms")}
      </Figure>
      <Figure name="Disk full in" hint={`${bytes(disk?.free_bytes)} free`}>
        {disk?.days_until_full == null ? NOTHING : plural(Math.floor(disk.days_until_full), "day")}
      </Figure>
      <Figure name="Device" hint={`Records in ${named(database)}`}>
        {device?.toUpperCase() ?? NOTHING}
      </Figure>
    </Figures>
  );
}

function Workers({ system }: { system: System }) {
  return (
    <Panel title="Workers">
      <DataTable
        label="Workers"
        items={system.workers}
        keyOf={({ kind, instance }) => `${kind} ${instance}`}
        columns={[
          { title: "Worker", cell: ({ kind }) => named(kind) },
          {
            title: "State",
            cell: ({ state }) => (
              <Badge color={WORKER_COLORS[state]} miw="max-content">
                {word(state)}
              </Badge>
            ),
          },
          { title: "Instance", cell: ({ instance }) => instance ?? NOTHING, minor: true },
          { title: "Last heard", cell: ({ last_seen }) => (last_seen ? recent(last_seen) : NOTHING), right: true },
        ]}
      />
    </Panel>
  );
}

function Latency({ system }: { system: System }) {
  return (
    <Panel title="Latency" hint="Of the stages that had work in the last minute.">
      <DataTable
        label="Latency"
        items={system.latency}
        keyOf={({ stage }) => stage}
        columns={[
          { title: "Stage", cell: ({ stage }) => named(stage) },
          { title: "Mean", cell: ({ mean_ms }) => amount(mean_ms, "ms", 1), right: true },
          { title: "Median", cell: ({ p50_ms }) => amount(p50_ms, "ms", 1), right: true, minor: true },
          { title: "95th percentile", cell: ({ p95_ms }) => amount(p95_ms, "ms", 1), right: true },
        ]}
      />
    </Panel>
  );
}

function Queues({ system }: { system: System }) {
  return (
    <Panel
      title="Queues"
      hint={system.set_aside > 0 && `Entries set aside, as they could not be processed: ${number(system.set_aside)}`}
    >
      <DataTable
        label="Queues"
        items={system.queues}
        keyOf={({ name }) => name}
        columns={[
          { title: "Queue", cell: ({ name }) => word(name) },
          { title: "Waiting", cell: ({ depth }) => number(depth), right: true },
          { title: "Oldest", cell: ({ depth, age_seconds }) => duration(depth ? age_seconds : null), right: true },
        ]}
      />
    </Panel>
  );
}

function Dropping({ system }: { system: System }) {
  return (
    <Panel
      title="Dropped frames"
      hint="The cameras that drop most. Frames are dropped when the machine is behind, events never."
    >
      <DataTable
        label="Dropped frames"
        items={system.dropping}
        keyOf={({ camera }) => camera}
        columns={[
          { title: "Camera", cell: ({ camera }) => <CameraLink id={camera} /> },
          { title: "Analysed", cell: (each) => amount(each.analysed_per_second, "fps", 1), right: true },
          { title: "Dropped", cell: (each) => percent(each.dropped_share), right: true },
        ]}
      />
    </Panel>
  );
}

function Disk({ disk }: Pick<System, "disk">) {
  if (!disk)
    return (
      <Panel title="Disk">
        <Text size="sm">The database does not answer.</Text>
      </Panel>
    );
  const { total_bytes: total, free_bytes: free, growth_bytes_per_day: growth } = disk;
  const facts = {
    "DAVE's records": bytes(disk.used_bytes),
    Free: total ? `${bytes(free)} of ${bytes(total)}` : "Cannot be seen from here",
    "Growth a day": growth == null ? "Not known yet" : bytes(growth),
  };
  return (
    <Panel title="Disk">
      {!!total && (
        <Progress
          value={100 - (100 * (free ?? 0)) / total}
          color={DISK_COLORS[disk.state]}
          aria-label="Share of the disk in use"
        />
      )}
      <Facts facts={facts} />
    </Panel>
  );
}
