import { useDocumentVisibility } from "@mantine/hooks";
import { useEffect, useMemo } from "react";
import { dataOf, http, serviceNow } from "../api/client";
import { Signal } from "../api/signal";
import { Socket } from "../api/socket";
import type { TrafficEvent, Vehicle } from "../api/types";

const KINDS = "vehicle.entered,vehicle.exited,line.crossed,vehicle.wrong_way,vehicle.stopped";
const WARNINGS: Record<string, string> = { "vehicle.wrong_way": "Wrong way", "vehicle.stopped": "Stopped" };
const KNOWN_VEHICLES = 2000;
const FEED_LENGTH = 16;
const FEED_EVERY_MS = 700;
/** Longer than tallies wait between reports. */
const MARKS_KEPT_MS = 120_000;

export interface FeedItem {
  vehicle: Vehicle;
  warning?: string;
}

/** Something counted: an arrival, or with `line` a crossing. */
export interface Mark {
  time: number;
  line?: string;
  direction?: string;
}

/** What the event log says is happening now, on one camera or on all. */
export class Traffic {
  readonly feed = new Signal<FeedItem[] | null>(null);
  /** Since when no event has been missed, by the service's clock. */
  readonly followedSince = new Signal<number | null>(null);
  private readonly marks = new Map<string, Signal<Mark[]>>();
  /** Oldest first. */
  private vehicles = new Map<string, FeedItem>();
  private feedTimer?: number;

  constructor(private readonly cameras: string[]) {}

  vehicle = (id: string): Vehicle | undefined => this.vehicles.get(id)?.vehicle;

  marksOf(camera: string): Signal<Mark[]> {
    const marks = this.marks.get(camera) ?? new Signal<Mark[]>([]);
    this.marks.set(camera, marks);
    return marks;
  }

  follow(): () => void {
    const socket = new Socket("/v1/events", {
      query: () => ({ kind: KINDS, camera: this.cameras }),
      opened: () => void this.catchUp(),
      received: (text) => this.hear(JSON.parse(text as string)),
    });
    return () => socket.close();
  }

  /** The newest vehicles fill the feed, and those that are in view need their labels. */
  private async catchUp(): Promise<void> {
    this.followedSince.set(serviceNow());
    this.vehicles.clear();
    const since = new Date(serviceNow() - MARKS_KEPT_MS).toISOString();
    for (const query of [{ limit: FEED_LENGTH }, { limit: 500, since }]) {
      const params = { query: { camera: this.cameras, ...query } };
      const page = await dataOf(http.GET("/v1/vehicles", { params })).catch(() => undefined);
      const unheard = page?.items.filter(({ id }) => !this.vehicles.has(id)).reverse() ?? [];
      this.vehicles = new Map([...unheard.map((vehicle) => [vehicle.id, { vehicle }] as const), ...this.vehicles]);
      this.publishFeed();
    }
  }

  private hear({ kind, vehicle, time, line, direction_name }: TrafficEvent): void {
    if (!vehicle) return; // A gap, where retention has passed the cursor.
    this.vehicles.set(vehicle.id, { vehicle, warning: WARNINGS[kind] ?? this.vehicles.get(vehicle.id)?.warning });
    if (this.vehicles.size > KNOWN_VEHICLES) this.forgetOne();
    this.feedTimer ??= setTimeout(() => this.publishFeed(), FEED_EVERY_MS);
    if (kind === "vehicle.entered" && !vehicle.already_present) {
      this.mark(vehicle.camera, { time: Date.parse(vehicle.first_seen) });
    } else if (kind === "line.crossed" && line && direction_name) {
      this.mark(vehicle.camera, { time: Date.parse(time), line, direction: direction_name });
    }
  }

  /** A parked vehicle keeps its label. */
  private forgetOne(): void {
    const [oldest = ""] = this.vehicles.keys();
    for (const [id, { vehicle }] of this.vehicles) if (vehicle.exit_reason && this.vehicles.delete(id)) return;
    this.vehicles.delete(oldest);
  }

  private mark(camera: string, mark: Mark): void {
    const marks = this.marksOf(camera);
    marks.set([...marks.get().filter(({ time }) => time > mark.time - MARKS_KEPT_MS), mark]);
  }

  private publishFeed(): void {
    clearTimeout(this.feedTimer);
    this.feedTimer = undefined;
    this.feed.set([...this.vehicles.values()].slice(-FEED_LENGTH).reverse());
  }
}

/** A hidden tab follows nothing, and catches up when it is shown. */
export function useTraffic(camera?: string): Traffic {
  const traffic = useMemo(() => new Traffic(camera ? [camera] : []), [camera]);
  const visible = useDocumentVisibility() === "visible";
  useEffect(() => (visible ? traffic.follow() : undefined), [traffic, visible]);
  return traffic;
}
