import type { Measure, Schemas, Split } from "../api/types";

interface Traits {
  label: string;
  noun: string;
  /** What tells its series apart, beside the camera. */
  places: Split[];
  /** What it takes to have any. */
  needs: string;
}

export const MEASURES: Record<Measure, Traits> = {
  crossings: { label: "Line crossings", noun: "crossing", places: ["line", "direction"], needs: "a line" },
  movements: {
    label: "Turning movements",
    noun: "movement",
    places: ["from_leg", "to_leg"],
    needs: "a leg on each arm of the junction",
  },
  visits: { label: "Zone visits", noun: "visit", places: ["zone"], needs: "a zone" },
  stops: { label: "Stops", noun: "stop", places: ["zone"], needs: "a zone that reports stops" },
  vehicles: { label: "All vehicles", noun: "vehicle", places: [], needs: "" },
};

export const MEASURE_LIST = Object.keys(MEASURES) as Measure[];

export const SPLIT_NAMES: Record<Split, string> = {
  category: "Class",
  line: "Line",
  direction: "Direction",
  from_leg: "From",
  to_leg: "To",
  zone: "Zone",
  camera: "Camera",
  type: "Body type",
  color: "Colour",
};

export const SPLITS = Object.keys(SPLIT_NAMES) as Split[];
export const isLook = (split: Split): boolean => ["category", "type", "color"].includes(split);

/** Those that these cameras' rules give, likeliest first. */
export function measuresFor(cameras: Pick<Schemas["Rules"], "lines" | "zones" | "legs">[]): Measure[] {
  const has: Record<Measure, boolean> = {
    crossings: cameras.some(({ lines }) => lines.length),
    movements: cameras.some(({ legs }) => legs.length),
    visits: cameras.some(({ zones }) => zones.length),
    stops: cameras.some(({ zones }) => zones.some((zone) => zone.max_stop_seconds)),
    vehicles: true,
  };
  return MEASURE_LIST.filter((measure) => has[measure]);
}
