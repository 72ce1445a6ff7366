import type { Vehicle } from "../api/types";
import { word } from "./format";

export const UNKNOWN = "unknown";

export const CATEGORY_COLORS: Record<string, string> = {
  car: "#3b82f6",
  van: "#14b8a6",
  truck: "#f97316",
  bus: "#eab308",
  motorcycle: "#a855f7",
  three_wheeler: "#ec4899",
  unknown: "#94a3b8",
};

export const PAINTS: Record<string, string> = {
  black: "#1f2328",
  gray: "#8b929b",
  white: "#e9ecef",
  red: "#dc2626",
  green: "#16a34a",
  orange: "#f97316",
  yellow: "#facc15",
  golden: "#c9a227",
  brown: "#8b5a2b",
  blue: "#2563eb",
  unknown: "#b6a6d9",
};

/** What the filters accept. */
export const CHOICES = {
  category: Object.keys(CATEGORY_COLORS),
  color: Object.keys(PAINTS),
  type: "sedan suv hatchback mpv estate coupe convertible pickup van bus truck motorcycle three_wheeler unknown".split(
    " ",
  ),
  pose: "front rear side front_side rear_side unknown".split(" "),
};

export const ATTRIBUTE_NAMES = { category: "Class", color: "Colour", type: "Body type", pose: "Seen from" };

export const valueName = (value: string): string =>
  word(value).replace(/\b(suv|mpv)\b/i, (short) => short.toUpperCase());

/** As much as is known: "White SUV", "Truck", "Vehicle". */
export function describe({ color, type, category }: Pick<Vehicle, "color" | "type" | "category">): string {
  const kind = [type.value, category.value].find((value) => value !== UNKNOWN) ?? "vehicle";
  return valueName(color.value === UNKNOWN ? kind : `${color.value} ${kind}`);
}
