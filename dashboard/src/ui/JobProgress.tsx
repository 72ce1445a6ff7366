import { Group, Progress, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Job } from "../api/types";
import { percent, sentence } from "../text/format";

export const isUnfinished = (job?: Job | null): boolean => job?.state === "queued" || job?.state === "running";

export function JobProgress({ job, children }: { job: Job; children?: ReactNode }) {
  return (
    <Stack gap={6}>
      <Group justify="space-between" wrap="nowrap">
        <Text size="sm">
          {sentence(job.stage ?? "waiting for its turn")} · {percent(job.progress)}
        </Text>
        {children}
      </Group>
      <Progress value={100 * job.progress} aria-label="Progress" />
    </Stack>
  );
}
