import { Badge, Button, Group, MultiSelect, PasswordInput, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { api, SHOWS_ERROR } from "../api/client";
import { useCameraNames, useCameras, useIsAdmin } from "../api/hooks";
import type { Schemas, TrafficEvent } from "../api/types";
import { number, word } from "../text/format";
import { Confirm } from "../ui/Confirm";
import { DataTable } from "../ui/DataTable";
import { Form } from "../ui/Form";
import { Failure, Loaded } from "../ui/Loaded";
import { Panel } from "../ui/Page";
import { Secret } from "./Secret";

type Webhook = Schemas["WebhookView"];

const COLORS = { ok: "green", failing: "red", disabled: "gray" };
const KINDS: TrafficEvent["kind"][] = [
  "line.crossed",
  "vehicle.entered",
  "vehicle.exited",
  "vehicle.stopped",
  "vehicle.wrong_way",
  "zone.entered",
  "zone.exited",
  "camera.online",
  "camera.offline",
  "camera.degraded",
];

export function Webhooks() {
  const webhooks = api.useQuery("get", "/v1/webhooks", {}, { refetchInterval: 3000 });
  const isAdmin = useIsAdmin();
  return (
    <Stack maw={860}>
      <Panel title="Webhooks" hint="Events sent to a server or an MQTT broker, in order and at least once.">
        <Loaded query={webhooks}>
          {({ items }) => (
            <DataTable
              label="Webhooks"
              items={items}
              keyOf={({ id }) => id}
              columns={[
                { title: "Receiver", cell: (webhook) => <Receiver webhook={webhook} /> },
                {
                  title: "State",
                  cell: ({ state }) => (
                    <Badge color={COLORS[state]} miw="max-content">
                      {state === "ok" ? "Working" : word(state)}
                    </Badge>
                  ),
                },
                { title: "Delivered", cell: ({ delivered }) => number(delivered), right: true, minor: true },
                { title: "Behind", cell: ({ behind }) => number(behind), right: true, minor: true },
                isAdmin && { title: "", cell: (webhook) => <Actions webhook={webhook} /> },
              ]}
            />
          )}
        </Loaded>
      </Panel>
      {isAdmin && <NewWebhook />}
    </Stack>
  );
}

function Receiver({ webhook: { url, filter, last_error } }: { webhook: Webhook }) {
  return (
    <Stack gap={0} style={{ overflowWrap: "anywhere" }}>
      {url}
      <Text size="xs" c="dimmed">
        {Object.entries(filter)
          .map(([name, values]) => `${name}: ${[values].flat().join(", ")}`)
          .join(" · ") || "All events"}
      </Text>
      <Text size="xs" c="var(--mantine-color-red-text)">
        {last_error}
      </Text>
    </Stack>
  );
}

function Actions({ webhook: { id, enabled } }: { webhook: Webhook }) {
  const params = { path: { webhook_id: id } };
  const change = api.useMutation("patch", "/v1/webhooks/{webhook_id}");
  const remove = api.useMutation("delete", "/v1/webhooks/{webhook_id}");
  return (
    <Group gap="xs" justify="end">
      <Button
        size="compact-sm"
        variant="default"
        onClick={() => change.mutate({ params, body: { enabled: !enabled } })}
      >
        {enabled ? "Pause" : "Resume"}
      </Button>
      <Confirm
        size="compact-sm"
        action="Delete"
        question="Delete this webhook?"
        onConfirm={() => remove.mutate({ params })}
      >
        Events that it has not delivered yet will not be sent.
      </Confirm>
    </Group>
  );
}

function NewWebhook() {
  const form = useForm({
    initialValues: { url: "", kind: [] as string[], camera: [] as string[], username: "", password: "", topic: "" },
  });
  const add = api.useMutation("post", "/v1/webhooks", { ...SHOWS_ERROR, onSuccess: form.reset });
  const nameOf = useCameraNames();
  const cameras = useCameras().data?.map(({ id }) => ({ value: id, label: nameOf(id) }));
  const { url, kind, camera, username, password, topic } = form.values;
  const isBroker = /^\s*mqtt/i.test(url);
  const body = {
    url,
    filter: { kind, camera },
    username: username || null,
    password: password || null,
    topic: (isBroker && topic) || null,
  };
  return (
    <Panel title="New webhook">
      <Form onSubmit={() => add.mutate({ body: body as Schemas["Webhook"] })}>
        <TextInput
          label="URL"
          placeholder="https://example.org/events or mqtt://broker"
          required
          {...form.getInputProps("url")}
        />
        <SimpleGrid cols={{ base: 1, xs: 2 }}>
          <MultiSelect
            label="Events"
            placeholder={kind.length ? "" : "All"}
            data={KINDS}
            {...form.getInputProps("kind")}
          />
          <MultiSelect
            label="Cameras"
            placeholder={camera.length ? "" : "All"}
            data={cameras}
            {...form.getInputProps("camera")}
          />
          <TextInput label="Username" autoComplete="off" {...form.getInputProps("username")} />
          <PasswordInput label="Password" autoComplete="new-password" {...form.getInputProps("password")} />
          {isBroker && <TextInput label="Topic" placeholder="dave/{camera}/{kind}" {...form.getInputProps("topic")} />}
        </SimpleGrid>
        <Failure error={add.error} />
        <Button type="submit" mr="auto" loading={add.isPending}>
          Add it
        </Button>
      </Form>
      {add.data?.secret && (
        <Secret title="Its requests are signed" values={{ "Signing secret": add.data.secret }} onClose={add.reset} />
      )}
    </Panel>
  );
}
