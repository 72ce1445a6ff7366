import { Alert, Button, Group, NumberInput, Select, Stack, Text } from "@mantine/core";
import { useForm } from "@mantine/form";
import { api } from "../api/client";
import { isRecording, ofCamera } from "../api/hooks";
import type { Camera, Job, Schemas } from "../api/types";
import { moment, number, plural } from "../text/format";
import { Confirm } from "../ui/Confirm";
import { DataTable } from "../ui/DataTable";
import { Facts } from "../ui/Facts";
import { Form } from "../ui/Form";
import { isUnfinished, JobProgress } from "../ui/JobProgress";
import { Failure, Loaded } from "../ui/Loaded";
import { Panel } from "../ui/Page";

const WATCHES = [
  { value: "5", label: "5 minutes" },
  { value: "60", label: "An hour" },
  { value: "1440", label: "A day and a night" },
  { value: "0", label: "Use the kept frames" },
];

export function Learning({ camera }: { camera: Camera }) {
  const state = api.useQuery("get", "/v1/cameras/{camera_id}/adapt", ofCamera(camera.id), {
    refetchInterval: (query) => isUnfinished(query.state.data?.job) && 1000,
  });
  return (
    <Loaded query={state}>
      {(known) => (
        <Stack maw={760}>
          <Panel title="Learn this view">
            <Text size="sm" c="dimmed">
              DAVE gathers frames, has a larger detector label them, and tunes this camera's detector to them. It keeps
              the result only if that does better on frames set aside. The camera runs throughout.
            </Text>
            {known.job && isUnfinished(known.job) ? (
              <Running job={known.job} />
            ) : (
              <Start camera={camera} last={known.job} />
            )}
          </Panel>
          <Learnt camera={camera} state={known} />
        </Stack>
      )}
    </Loaded>
  );
}

function Running({ job }: { job: Job }) {
  const cancel = api.useMutation("post", "/v1/jobs/{job_id}/cancel");
  return (
    <JobProgress job={job}>
      <Button
        size="compact-sm"
        variant="default"
        onClick={() => cancel.mutate({ params: { path: { job_id: job.id } } })}
      >
        Cancel
      </Button>
    </JobProgress>
  );
}

function Start({ camera, last }: { camera: Camera; last: Job | null }) {
  const form = useForm({ initialValues: { minutes: "5", cpuMinutes: 10 } });
  const start = api.useMutation("post", "/v1/cameras/{camera_id}/adapt");
  const body = { minutes: Number(form.values.minutes), cpu_minutes: Number(form.values.cpuMinutes) };
  return (
    <Form onSubmit={() => start.mutate({ ...ofCamera(camera.id), body })}>
      <Failure error={last?.error && `The last attempt failed: ${last.error}`} />
      {last?.state === "cancelled" && (
        <Alert color="gray" py="sm">
          The last attempt was cancelled.
        </Alert>
      )}
      {last?.result && <Verdict result={last.result as Schemas["Adaptation"]} />}
      <Group align="end" gap="sm">
        {!isRecording(camera) && <Select label="Watch for" data={WATCHES} {...form.getInputProps("minutes")} />}
        <NumberInput w={150} label="CPU minutes" min={1} max={1440} required {...form.getInputProps("cpuMinutes")} />
        <Button type="submit" loading={start.isPending}>
          Start learning
        </Button>
      </Group>
    </Form>
  );
}

function Verdict({ result: { improved, before, after } }: { result: Schemas["Adaptation"] }) {
  return (
    <Alert color={improved ? "green" : "gray"} py="sm">
      The last attempt did {improved ? "better" : "no better"}: its agreement with the larger detector was{" "}
      {number(after, 2)}, against {number(before, 2)} before.
    </Alert>
  );
}

function Learnt({ camera, state }: { camera: Camera; state: Schemas["AdaptationState"] }) {
  const undo = api.useMutation("post", "/v1/cameras/{camera_id}/adapt/undo");
  const forget = api.useMutation("delete", "/v1/cameras/{camera_id}/adapt");
  const adapted = state.fvpn !== state.general;
  const idle = !isUnfinished(state.job);
  return (
    <Panel title="What it has learnt">
      <Facts
        facts={{
          Detector: `${adapted ? "Its own" : "The general one"}, ${state.fvpn}`,
          "Kept for next time": plural(state.shots, "shot"),
        }}
      />
      {state.adaptations.length > 0 && (
        <DataTable
          label="Adaptations"
          items={state.adaptations}
          keyOf={({ id }) => id}
          columns={[
            { title: "When", cell: ({ created }) => moment(created) },
            { title: "Frames", cell: ({ frames }) => number(frames), right: true },
            {
              title: "Agreement",
              cell: ({ before, after }) => `${number(before, 2)} → ${number(after, 2)}`,
              right: true,
            },
          ]}
        />
      )}
      {idle && (adapted || state.shots > 0) && (
        <Group gap="xs">
          <Button variant="default" disabled={!adapted} onClick={() => undo.mutate(ofCamera(camera.id))}>
            Undo the last
          </Button>
          <Confirm
            action="Forget it all"
            question="Forget what this camera has learnt?"
            onConfirm={() => forget.mutate(ofCamera(camera.id))}
          >
            Its own detectors and the kept frames go. Do this after the camera has been turned or moved.
          </Confirm>
        </Group>
      )}
    </Panel>
  );
}
