import { Button, Group } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { useCameraNames } from "../api/hooks";
import type { Schemas } from "../api/types";
import { bytes, NOTHING } from "../text/format";
import { Confirm } from "../ui/Confirm";
import { DataTable } from "../ui/DataTable";
import { Panel } from "../ui/Page";
import { stemOf } from "./AddRecording";
import { useAdding } from "./adding";

export function Recordings() {
  const uploads = api.useQuery("get", "/v1/recordings").data?.items;
  const nameOf = useCameraNames();
  if (!uploads?.length) return null;
  return (
    <Panel title="Uploaded files" hint="They take up room until you delete them.">
      <DataTable
        label="Uploaded files"
        items={uploads}
        keyOf={({ name }) => name}
        columns={[
          { title: "File", cell: ({ name }) => name },
          { title: "Camera", cell: ({ cameras }) => cameras.map(nameOf).join(", ") || NOTHING, minor: true },
          { title: "Size", cell: (upload) => bytes(upload.bytes), right: true },
          { title: "", cell: (upload) => <Actions upload={upload} /> },
        ]}
      />
    </Panel>
  );
}

function Actions({ upload: { name, url, cameras } }: { upload: Schemas["Upload"] }) {
  const remove = api.useMutation("delete", "/v1/recordings/{name}");
  const adding = useAdding();
  const add = useMutation({ mutationFn: () => adding.add({ name: stemOf(name), url, enabled: false }, "rules") });
  return (
    <Group gap="xs" justify="end">
      {cameras.length === 0 && (
        <Button size="compact-sm" variant="default" onClick={() => add.mutate()}>
          Analyse
        </Button>
      )}
      <Confirm
        size="compact-sm"
        action="Delete"
        question={`Delete ${name}?`}
        onConfirm={() => remove.mutate({ params: { path: { name } } })}
      >
        The video goes. Its vehicles and counts stay.
      </Confirm>
    </Group>
  );
}
