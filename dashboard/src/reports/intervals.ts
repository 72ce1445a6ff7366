import { day, dayAndMinute, minute } from "../text/format";
import { HOUR_MS, type Period } from "../ui/period";

export const INTERVALS = [
  { value: "1m", label: "1 minute", hours: 1 / 60 },
  { value: "5m", label: "5 minutes", hours: 1 / 12 },
  { value: "15m", label: "15 minutes", hours: 1 / 4 },
  { value: "1h", label: "1 hour", hours: 1 },
  { value: "day", label: "1 day", hours: 24 },
  { value: "week", label: "1 week", hours: 168 },
  { value: "month", label: "1 month", hours: 730 },
] as const;

export type Interval = (typeof INTERVALS)[number];

const [PLEASANT_BARS, MOST_BARS] = [170, 800];

const hoursOf = ({ since = "", until = "" }: Period) => (Date.parse(until) - Date.parse(since)) / HOUR_MS;

/** The chosen one, unless that would give more bars than a chart can show. */
export function chartInterval(period: Period, chosen?: Interval): Interval {
  if (chosen && hoursOf(period) / chosen.hours <= MOST_BARS) return chosen;
  return INTERVALS.find(({ hours }) => hoursOf(period) / hours <= PLEASANT_BARS) ?? INTERVALS[6];
}

export const tickFormat = (period: Period, { hours }: Interval) =>
  hours >= 24 ? day : hoursOf(period) > 25 ? dayAndMinute : minute;
