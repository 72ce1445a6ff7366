import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type Camera = Schemas["CameraView"];
export type Vehicle = Schemas["Vehicle"];
export type TrafficEvent = Schemas["Event"];
export type Job = Schemas["Job"];
export type Line = Schemas["Line"];
export type Measure = Schemas["Counts"]["of"];
export type CountQuery = NonNullable<paths["/v1/counts"]["get"]["parameters"]["query"]>;

/** 0..1 of the picture, origin top left. */
export type Point = [x: number, y: number];

// OpenAPI describes neither a WebSocket's messages nor a report's rows, whose columns depend on the query.

export interface LiveFrame {
  camera: string;
  frame: number;
  time: string;
  vehicles: { id: string; box: [number, number, number, number] }[];
}

export type Split = "camera" | "line" | "direction" | "from_leg" | "to_leg" | "zone" | "category" | "type" | "color";

export interface Row extends Partial<Record<Split, string>> {
  start: string;
  end: string;
  count: number;
  coverage: number;
  speeds?: number;
  mean_speed_kmh?: number | null;
  p85_speed_kmh?: number | null;
  speed_histogram?: number[];
  mean_dwell_seconds?: number | null;
  max_dwell_seconds?: number | null;
  peak_start?: string | null;
  peak_count?: number | null;
  peak_factor?: number | null;
}

export interface Report {
  items: Row[];
  summary: Row[];
  total: Row | null;
  notes: string[];
}
