import { Button, Group, NumberInput, SimpleGrid, Stack, Switch, TagsInput, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { notifications } from "@mantine/notifications";
import { useNavigate } from "react-router";
import { api, SHOWS_ERROR } from "../api/client";
import { isRecording, nameOf, ofCamera } from "../api/hooks";
import type { Camera } from "../api/types";
import { fromInput, toInput, ZONE } from "../text/format";
import { Confirm } from "../ui/Confirm";
import { Form } from "../ui/Form";
import { Failure } from "../ui/Loaded";
import { orNull, type Typed } from "../ui/numbers";
import { Panel } from "../ui/Page";
import { loginOf, SourceFields } from "./Source";

const valuesOf = (camera: Camera) => ({
  name: camera.name ?? "",
  url: camera.url,
  username: camera.username ?? "",
  password: "",
  enabled: camera.enabled,
  keep_scenes: camera.keep_scenes,
  min_vehicle_px: (camera.min_vehicle_px ?? "") as Typed,
  max_fps: (camera.max_fps ?? "") as Typed,
  poll_seconds: (camera.poll_seconds ?? "") as Typed,
  latitude: (camera.location?.latitude ?? "") as Typed,
  longitude: (camera.location?.longitude ?? "") as Typed,
  labels: Object.entries(camera.labels).map((pair) => pair.join("=")),
  start: toInput(camera.start_time, "second"),
});

type Values = ReturnType<typeof valuesOf>;

function fieldsOf(values: Values): Record<string, unknown> {
  const [latitude, longitude] = [orNull(values.latitude), orNull(values.longitude)];
  return {
    ...loginOf(values),
    name: values.name.trim() || null,
    enabled: values.enabled,
    keep_scenes: values.keep_scenes,
    min_vehicle_px: orNull(values.min_vehicle_px),
    max_fps: orNull(values.max_fps),
    poll_seconds: orNull(values.poll_seconds),
    location: latitude === null && longitude === null ? null : { latitude, longitude },
    labels: Object.fromEntries(
      values.labels
        .map((label) => `${label}=`.split("="))
        .map(([name = "", ...rest]) => [name.trim(), rest.slice(0, -1).join("=").trim()]),
    ),
    start_time: fromInput(values.start) ?? null,
  };
}

/** Just what was changed, so that what somebody else changed meanwhile stays. */
function changesOf(values: Values, before: Values): Record<string, unknown> {
  const old = fieldsOf(before);
  return Object.fromEntries(
    Object.entries(fieldsOf(values)).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(old[name])),
  );
}

export function Settings({ camera }: { camera: Camera }) {
  const form = useForm({ initialValues: valuesOf(camera) });
  const navigate = useNavigate();
  const remove = api.useMutation("delete", "/v1/cameras/{camera_id}", { onSuccess: () => navigate("/cameras") });
  const change = api.useMutation("patch", "/v1/cameras/{camera_id}", {
    ...SHOWS_ERROR,
    onSuccess: (saved) => {
      form.setInitialValues(valuesOf(saved));
      form.reset();
      notifications.show({ message: "The settings are saved." });
    },
  });
  const save = () => change.mutate({ ...ofCamera(camera.id), body: changesOf(form.values, form.getInitialValues()) });
  return (
    <Stack maw={760}>
      <Form onSubmit={save}>
        <Panel title="Source">
          <TextInput label="Name" maxLength={256} {...form.getInputProps("name")} />
          {!camera.simulated && <SourceFields form={form} saved={camera} />}
          {isRecording(camera) && (
            <TextInput
              type="datetime-local"
              step={1}
              label="Time of its first frame"
              description={`In ${ZONE}`}
              {...form.getInputProps("start")}
            />
          )}
          <Switch label="Enabled" {...form.getInputProps("enabled", { type: "checkbox" })} />
        </Panel>
        <Panel title="Analysis">
          <SimpleGrid cols={{ base: 1, sm: 2 }}>
            <NumberInput
              label="Smallest vehicle, in pixels"
              description="Halving it takes four times the work."
              placeholder="48 in full HD"
              min={8}
              max={1000}
              allowDecimal={false}
              {...form.getInputProps("min_vehicle_px")}
            />
            <NumberInput
              label="Most frames a second"
              description="Fewer leave room for more cameras."
              placeholder="All"
              min={1}
              max={240}
              {...form.getInputProps("max_fps")}
            />
            {camera.url.startsWith("http") && (
              <NumberInput
                label="Seconds between pictures"
                description="For a URL that serves a single one."
                placeholder="As often as it changes"
                allowNegative={false}
                {...form.getInputProps("poll_seconds")}
              />
            )}
          </SimpleGrid>
          <Switch
            label="Keep a picture of the whole scene for each vehicle"
            {...form.getInputProps("keep_scenes", { type: "checkbox" })}
          />
        </Panel>
        <Panel title="Place" hint="Every event repeats these.">
          <SimpleGrid cols={2}>
            <NumberInput label="Latitude" hideControls {...form.getInputProps("latitude")} />
            <NumberInput label="Longitude" hideControls {...form.getInputProps("longitude")} />
          </SimpleGrid>
          <TagsInput label="Labels" placeholder="district=north" splitChars={[]} {...form.getInputProps("labels")} />
        </Panel>
        <Failure error={change.error} />
        <Group justify="space-between">
          <Button type="submit" loading={change.isPending} disabled={!form.isDirty()}>
            Save
          </Button>
          <Confirm
            action="Delete the camera"
            question={`Delete ${nameOf(camera)}?`}
            onConfirm={() => remove.mutate(ofCamera(camera.id))}
          >
            Its settings and rules go. Its vehicles and counts stay.
          </Confirm>
        </Group>
      </Form>
    </Stack>
  );
}
