import { useState } from "react";
import { serviceNow } from "../api/client";
import type { Choices } from "./address";

export const HOUR_MS = 3_600_000;

export interface Period {
  since?: string;
  until?: string;
}

/** In the user's zone, where a day may have 23 or 25 hours. */
export function midnight(now: number, daysAgo = 0): number {
  const date = new Date(now);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() - daysAgo).getTime();
}

const PRESETS: Record<string, { label: string; bounds(now: number): number[] }> = {
  hour: { label: "Last hour", bounds: (now) => [now - (now % 60_000) - HOUR_MS, now] },
  today: { label: "Today", bounds: (now) => [midnight(now), now] },
  yesterday: { label: "Yesterday", bounds: (now) => [midnight(now, 1), midnight(now)] },
  week: { label: "Last 7 days", bounds: (now) => [midnight(now, 6), now] },
  month: { label: "Last 30 days", bounds: (now) => [midnight(now, 29), now] },
  all: { label: "All time", bounds: () => [] },
};

export const PERIODS = Object.entries(PRESETS).map(([value, { label }]) => ({ value, label }));

export function presetPeriod(preset: string, now: number): Period {
  const [since, until] = PRESETS[preset]?.bounds(now).map((time) => new Date(time).toISOString()) ?? [];
  return { since, until };
}

export function presetOf(choices: Choices, fallback: string): string {
  return choices.one("since") || choices.one("until") ? "custom" : (choices.one("period") ?? fallback);
}

export function periodOf(choices: Choices, fallback: string, now: number): Period {
  const preset = presetOf(choices, fallback);
  return preset === "custom" ? { since: choices.one("since"), until: choices.one("until") } : presetPeriod(preset, now);
}

/** A period such as "today" ends when it was chosen or refreshed, so that figures hold still while they are read. */
export function usePeriod(choices: Choices, fallback: string) {
  const preset = presetOf(choices, fallback);
  const [chosen, setChosen] = useState({ preset, now: serviceNow() });
  const refresh = () => setChosen({ preset, now: serviceNow() });
  if (chosen.preset !== preset) refresh();
  return { period: periodOf(choices, fallback, chosen.now), asOf: chosen.now, refresh };
}
