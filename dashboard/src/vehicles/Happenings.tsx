import { Text, Timeline } from "@mantine/core";
import { api } from "../api/client";
import type { TrafficEvent, Vehicle } from "../api/types";
import { amount, clock, duration } from "../text/format";
import { Loaded } from "../ui/Loaded";
import { Panel } from "../ui/Page";

const EXITS: Record<string, string> = {
  left: "Left the picture",
  lost: "Was lost from sight",
  interrupted: "The camera stopped",
};

function wordsFor({
  kind,
  line,
  direction_name,
  speed_kmh,
  zone,
  dwell_seconds,
  reason,
  vehicle,
}: TrafficEvent): string {
  const words: Partial<Record<TrafficEvent["kind"], string>> = {
    "vehicle.entered": vehicle?.already_present ? "Was there when the camera started" : "Came into view",
    "line.crossed": `Crossed ${line}, ${direction_name}${speed_kmh == null ? "" : `, at ${amount(speed_kmh, "km/h")}`}`,
    "vehicle.wrong_way": `Went the wrong way over ${line}`,
    "zone.entered": `Entered ${zone}`,
    "zone.exited": `Left ${zone} after ${duration(dwell_seconds)}`,
    "vehicle.stopped": `Stopped in ${zone}`,
    "vehicle.exited": EXITS[reason ?? ""],
  };
  return words[kind] ?? kind;
}

export function Happenings({ vehicle }: { vehicle: Vehicle }) {
  const events = api.useQuery(
    "get",
    "/v1/events",
    { params: { query: { vehicle: [vehicle.id] } } },
    {
      refetchInterval: ({ state }) =>
        !vehicle.exit_reason || state.data?.items.at(-1)?.kind === "vehicle.entered" ? 2000 : false,
    },
  );
  return (
    <Panel title="What it did">
      <Loaded query={events}>
        {({ items }) => (
          <Timeline bulletSize={10} lineWidth={2} active={items.length}>
            {items.map((event) => (
              <Timeline.Item key={event.id} mt={event === items[0] ? 4 : "sm"}>
                <Text size="sm" lh={1} mb={2}>
                  {wordsFor(event)}
                </Text>
                <Text size="xs" c="dimmed">
                  {clock(event.time)}
                </Text>
              </Timeline.Item>
            ))}
          </Timeline>
        )}
      </Loaded>
    </Panel>
  );
}
