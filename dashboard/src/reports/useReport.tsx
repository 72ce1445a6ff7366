import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useIsAdmin } from "../api/hooks";
import type { CountQuery, Job, Report, Schemas } from "../api/types";
import { JobProgress } from "../ui/JobProgress";
import { Loaded } from "../ui/Loaded";
import { fetchReport } from "./fetching";

export function useReport(query: CountQuery, { rules, enabled }: { rules?: Schemas["Rules"]; enabled?: boolean } = {}) {
  const [job, setJob] = useState<Job>();
  const onJob = useIsAdmin() ? setJob : undefined;
  const result = useQuery({
    queryKey: ["report", query, rules],
    queryFn: ({ signal }) => fetchReport(query, { rules, onJob, signal }).finally(() => setJob(undefined)),
    gcTime: 0,
    enabled,
  });
  return { data: result.data, error: result.error, refetch: result.refetch, job };
}

export function Reported({
  report,
  children,
}: {
  report: ReturnType<typeof useReport>;
  children(report: Report): ReactNode;
}) {
  return report.job ? <JobProgress job={report.job} /> : <Loaded query={report}>{children}</Loaded>;
}
