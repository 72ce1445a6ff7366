import { Anchor, Modal, Paper, Stack, Switch, Text, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { Link } from "react-router";
import { api } from "../api/client";
import { nameOf, ofCamera, useCameras, useIsAdmin } from "../api/hooks";
import type { Camera } from "../api/types";
import { amount, NOTHING, plural, reason } from "../text/format";
import { cameraAddress, useChoices } from "../ui/address";
import { DataTable } from "../ui/DataTable";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { AddRecording } from "./AddRecording";
import { AddStream } from "./AddStream";
import { AddButtons, matching, NoCameras, summaryOf } from "./listing";
import { Recordings } from "./Recordings";
import { Reading, StateBadge } from "./State";

export function Component() {
  const cameras = useCameras();
  const isAdmin = useIsAdmin();
  const choices = useChoices();
  const adding = isAdmin && choices.one("add");
  return (
    <Page title="Cameras" hint={summaryOf(cameras.data ?? [])} actions={!!cameras.data?.length && <AddButtons />}>
      <Loaded query={cameras}>{(all) => (all.length ? <List cameras={all} /> : <NoCameras />)}</Loaded>
      {isAdmin && <Recordings />}
      <Modal
        opened={adding === "stream"}
        onClose={choices.clear}
        title="Add a camera"
        size="lg"
        closeOnClickOutside={false}
      >
        <AddStream />
      </Modal>
      <Modal
        opened={adding === "recording"}
        onClose={choices.clear}
        title="Upload a recording"
        size="lg"
        closeOnClickOutside={false}
      >
        <AddRecording />
      </Modal>
    </Page>
  );
}

function rulesText({ lines, zones, legs, calibration }: Camera): string {
  const counts = Object.entries({ line: lines, zone: zones, leg: legs }).filter(([, rules]) => rules.length);
  return (
    [...counts.map(([noun, rules]) => plural(rules.length, noun)), ...(calibration ? ["speeds"] : [])].join(", ") ||
    NOTHING
  );
}

function List({ cameras }: { cameras: Camera[] }) {
  const isAdmin = useIsAdmin();
  const [sought, seek] = useInputState("");
  return (
    <Paper p="xs">
      {(cameras.length > 6 || sought) && (
        <TextInput
          m={6}
          maw={280}
          aria-label="Find a camera"
          placeholder="Find a camera"
          leftSection={<IconSearch size={16} />}
          value={sought}
          onChange={seek}
        />
      )}
      <DataTable
        label="Cameras"
        items={matching(cameras, sought)}
        keyOf={({ id }) => id}
        columns={[
          { title: "Camera", cell: (camera) => <Name camera={camera} /> },
          { title: "State", cell: (camera) => <StateBadge camera={camera} /> },
          { title: "Rules", cell: rulesText, minor: true },
          { title: "Picture", cell: ({ width, height }) => (width ? `${width}×${height}` : NOTHING), minor: true },
          { title: "Frame rate", cell: ({ fps }) => amount(fps, "fps", 1), right: true, minor: true },
          isAdmin && { title: "Enabled", cell: (camera) => <Enabled camera={camera} />, right: true },
        ]}
      />
    </Paper>
  );
}

function Name({ camera }: { camera: Camera }) {
  return (
    <Stack gap={0} maw={520} style={{ overflowWrap: "anywhere" }}>
      <Anchor component={Link} to={cameraAddress(camera.id)} fw={600} w="fit-content">
        {nameOf(camera)}
      </Anchor>
      <Text size="xs" c="dimmed" lineClamp={1}>
        {camera.id} · {camera.url}
      </Text>
      <Text size="xs" c="var(--mantine-color-red-text)">
        {camera.last_error && reason(camera.last_error)}
      </Text>
      <Reading camera={camera} />
    </Stack>
  );
}

function Enabled({ camera }: { camera: Camera }) {
  const change = api.useMutation("patch", "/v1/cameras/{camera_id}");
  const toggle = () => change.mutate({ ...ofCamera(camera.id), body: { enabled: !camera.enabled } });
  return (
    <Switch display="inline-block" aria-label={`Enable ${nameOf(camera)}`} checked={camera.enabled} onChange={toggle} />
  );
}
