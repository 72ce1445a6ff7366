/** A report's rows, arranged for a chart. */

import type { Row, Split } from "../api/types";
import { CATEGORY_COLORS, CHOICES, PAINTS, valueName } from "../text/vehicles";
import { isLook } from "./measures";

const PALETTE = [
  "#3b82f6",
  "#f97316",
  "#14b8a6",
  "#a855f7",
  "#eab308",
  "#ec4899",
  "#65a30d",
  "#0891b2",
  "#b45309",
  "#64748b",
];
const SHADES = ["ff", "8c", "c0", "59"];

export interface Slot {
  start: string;
  end: string;
  count: number;
  /** The share of it that was analysed. */
  coverage: number;
}

export interface Series {
  label: string;
  color: string;
  /** One for each slot. */
  rows: Row[];
}

export function slotsOf(rows: Row[]): Slot[] {
  return [...Map.groupBy(rows, ({ start }) => start)].map(([start, members]) => ({
    start,
    end: members[0]?.end ?? start,
    count: members.reduce((sum, { count }) => sum + count, 0),
    coverage: members.reduce((sum, { coverage }) => sum + coverage, 0) / members.length,
  }));
}

export const valueLabel = (split: Split, value: string, cameraName: (id: string) => string): string =>
  split === "camera" ? cameraName(value) : isLook(split) ? valueName(value) : value;

/** The first split gives the hue, and the second its shade. */
export function seriesOf(rows: Row[], splits: Split[], cameraName: (id: string) => string): Series[] {
  const groups = [...Map.groupBy(rows, (row) => JSON.stringify(splits.map((split) => row[split]))).values()];
  const rank = (row: Row | undefined, split: Split | undefined) => {
    if (!split) return 0;
    const values = split === "category" ? CHOICES.category : [...new Set(groups.map(([first]) => first?.[split]))];
    return values.indexOf(row?.[split] ?? "");
  };
  const [hue, shade] = splits;
  const own = hue === "category" ? CATEGORY_COLORS : hue === "color" ? PAINTS : {};
  return groups
    .sort(([one], [other]) => rank(one, shade) - rank(other, shade) || rank(one, hue) - rank(other, hue))
    .map((members) => {
      const [first] = members;
      const color = own[(hue && first?.[hue]) ?? ""] ?? PALETTE[rank(first, hue) % PALETTE.length];
      return {
        label: splits.map((split) => valueLabel(split, first?.[split] ?? "", cameraName)).join(", "),
        color: `${color}${SHADES[rank(first, shade) % SHADES.length]}`,
        rows: members,
      };
    });
}
