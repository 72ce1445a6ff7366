/** Running counts: a report up to a moment just past, plus the events since. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { serviceNow } from "../api/client";
import { isRecording, isRunning } from "../api/hooks";
import { useSignal } from "../api/signal";
import type { Camera, CountQuery, Row } from "../api/types";
import { fetchReport } from "../reports/fetching";
import { midnight, type Period } from "../ui/period";
import type { Mark, Traffic } from "./traffic";

/** Events wait for their vehicle to be verified. By then nearly all have come. */
const SETTLED_MS = 10_000;
const REPORT_EVERY_MS = 30_000;

export interface Tallies {
  period: Period;
  /** Arrivals, and with a `line` crossings. */
  rows: Row[];
}

async function fetchTallies(cameras: Camera[], period: Period): Promise<Tallies> {
  const summaryOf = async (of: CountQuery["of"], among: Camera[]) => {
    const query = { of, camera: among.map(({ id }) => id), interval: "all", summary: true, ...period };
    return among.length ? (await fetchReport(query)).summary : [];
  };
  const lined = cameras.filter(({ lines }) => lines.length);
  return { period, rows: (await Promise.all([summaryOf("vehicles", cameras), summaryOf("crossings", lined)])).flat() };
}

const keyOf = (cameras: Camera[]) => cameras.map(({ id, lines }) => [id, lines]);

/** Of today for streams, and of its whole length for a recording. */
export function useTallies(cameras: Camera[], traffic: Traffic): (camera: Camera) => Tallies | undefined {
  const followedSince = useSignal(traffic.followedSince);
  const [streams, recordings] = [cameras.filter((each) => !isRecording(each)), cameras.filter(isRecording)];
  const today = useQuery({
    queryKey: ["get", "tallies", keyOf(streams), followedSince],
    queryFn: () => {
      const since = midnight(serviceNow());
      const until = Math.max(serviceNow() - SETTLED_MS, followedSince ?? 0, since + 1);
      return fetchTallies(streams, { since: new Date(since).toISOString(), until: new Date(until).toISOString() });
    },
    enabled: followedSince !== null,
    placeholderData: keepPreviousData,
    // The first report may lack events that were still on their way when the socket opened.
    refetchInterval: ({ state }) => (state.dataUpdateCount > 1 ? REPORT_EVERY_MS : SETTLED_MS / 3),
  });
  const whole = useQuery({
    queryKey: ["get", "tallies", keyOf(recordings), recordings.map(({ state }) => state)],
    queryFn: () => fetchTallies(recordings, {}),
    placeholderData: keepPreviousData,
    refetchInterval: recordings.some(isRunning) && 2000,
  });
  return (camera) => (isRecording(camera) ? whole : today).data;
}

/** Null for a camera that has analysed none of the period and is not at it now: that is no empty road. */
export function countOf(
  { rows, period }: Tallies,
  marks: Mark[],
  camera: Camera,
  line?: string,
  direction?: string,
): number | null {
  const matches = (each: Row | Mark) => each.line === line && each.direction === direction;
  const reported = rows.find((row) => row.camera === camera.id && matches(row));
  const until = period.until ? Date.parse(period.until) : Infinity;
  const count = (reported?.count ?? 0) + marks.filter((mark) => mark.time >= until && matches(mark)).length;
  return count || reported?.coverage || isRunning(camera) ? count : null;
}
