import { api } from "../api/client";
import { useCameraNames } from "../api/hooks";
import type { Job } from "../api/types";
import { NOTHING, percent, recent, word } from "../text/format";
import { DataTable } from "../ui/DataTable";
import { Panel } from "../ui/Page";

const stateOf = ({ state, progress, error }: Job) =>
  state === "running" ? percent(progress) : error ? `Failed: ${error}` : word(state);

export function Jobs() {
  const jobs = api.useQuery("get", "/v1/jobs", { params: { query: { limit: 6 } } }, { refetchInterval: 3000 }).data
    ?.items;
  const nameOf = useCameraNames();
  if (!jobs?.length) return null;
  return (
    <Panel title="Latest jobs">
      <DataTable
        label="Latest jobs"
        items={jobs}
        keyOf={({ id }) => id}
        columns={[
          { title: "Job", cell: ({ kind }) => (kind === "adapt" ? "Learning" : word(kind)) },
          { title: "Camera", cell: ({ camera }) => (camera ? nameOf(camera) : NOTHING) },
          { title: "State", cell: stateOf },
          { title: "Ordered", cell: ({ created }) => recent(created), right: true, minor: true },
        ]}
      />
    </Panel>
  );
}
