import { Alert, Button, Group, Paper } from "@mantine/core";
import { IconCar, IconChartBar, IconDeviceCctvOff } from "@tabler/icons-react";
import { Link, useParams } from "react-router";
import { api, serviceNow } from "../api/client";
import { isRecording, nameOf, ofCamera, useCameras, useIsAdmin } from "../api/hooks";
import type { Camera } from "../api/types";
import { Editor } from "../editor/Editor";
import { reason } from "../text/format";
import { addressOf, cameraAddress } from "../ui/address";
import { Empty } from "../ui/Empty";
import { AddressedTabs } from "../ui/Layout";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Learning } from "./Learning";
import { Overview } from "./Overview";
import { Settings } from "./Settings";
import { StateBadge } from "./State";

const PARENT = { to: "/cameras", label: "Cameras" };

export function Component() {
  const { id = "", tab } = useParams();
  const cameras = useCameras();
  const camera = cameras.data?.find((each) => each.id === id);
  return (
    <Loaded query={cameras}>{() => (camera ? <Known key={id} camera={camera} tab={tab} /> : <Gone id={id} />)}</Loaded>
  );
}

function History({ id, period }: { id: string; period?: string }) {
  return (
    <>
      <Button
        component={Link}
        to={addressOf("/vehicles", { camera: id })}
        variant="default"
        leftSection={<IconCar size={16} />}
      >
        Its vehicles
      </Button>
      <Button
        component={Link}
        to={addressOf("/reports", { camera: id, period })}
        variant="default"
        leftSection={<IconChartBar size={16} />}
      >
        Its report
      </Button>
    </>
  );
}

function Gone({ id }: { id: string }) {
  return (
    <Page title={id} parent={PARENT}>
      <Paper>
        <Empty
          icon={IconDeviceCctvOff}
          title="There is no such camera"
          hint="If it was deleted, its history is still there."
        >
          <History id={id} period="all" />
        </Empty>
      </Paper>
    </Page>
  );
}

function Known({ camera, tab }: { camera: Camera; tab?: string }) {
  const tabs = [
    { value: "live", label: "Live", content: <Overview camera={camera} /> },
    { value: "rules", label: "Rules", content: <Editor camera={camera} /> },
    { value: "settings", label: "Settings", content: <Settings camera={camera} /> },
    { value: "learning", label: "Learning", content: <Learning camera={camera} /> },
  ].slice(0, useIsAdmin() ? undefined : 1);
  const actions = (
    <>
      <StateBadge camera={camera} />
      <History id={camera.id} period={isRecording(camera) ? "all" : undefined} />
    </>
  );
  return (
    <Page title={nameOf(camera)} parent={PARENT} actions={actions}>
      <Trouble camera={camera} />
      <AddressedTabs base={cameraAddress(camera.id)} tab={tab} tabs={tabs} />
    </Page>
  );
}

function Trouble({ camera }: { camera: Camera }) {
  const change = api.useMutation("patch", "/v1/cameras/{camera_id}");
  const canConfirm = useIsAdmin() && camera.fault === "moved";
  const confirm = () =>
    change.mutate({ ...ofCamera(camera.id), body: { view_checked: new Date(serviceNow()).toISOString() } });
  if (!camera.last_error) return null;
  return (
    <Alert color={camera.state === "offline" ? "red" : "orange"} py="sm">
      <Group justify="space-between" gap="xs">
        {reason(camera.last_error)}
        {canConfirm && (
          <Button size="compact-sm" variant="default" onClick={confirm}>
            The lines still fit
          </Button>
        )}
      </Group>
    </Alert>
  );
}
