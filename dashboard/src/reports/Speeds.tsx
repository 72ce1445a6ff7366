import { Text } from "@mantine/core";
import { useNavigate } from "react-router";
import type { CountQuery, Row } from "../api/types";
import { amount, number, percent } from "../text/format";
import { Panel } from "../ui/Page";
import { auditOf } from "./audit";
import { Bars } from "./Bars";

const BIN_KMH = 5;

export function Speeds({ query, total }: { query: CountQuery; total: Row }) {
  const navigate = useNavigate();
  const { speed_histogram: counts = [], speeds = 0, p85_speed_kmh: p85 } = total;
  if (!speeds) {
    return (
      <Panel title="Speed">
        <Text size="sm" c="dimmed">
          None of these has a speed. That takes a speed calibration among the camera's rules.
        </Text>
      </Panel>
    );
  }
  const bins = counts
    .map((count, at) => ({ count, from: at * BIN_KMH, to: (at + 1) * BIN_KMH }))
    .slice(Math.max(0, counts.findIndex(Boolean) - 1));
  const part = (label: string, color: string, fast: boolean) => ({
    label,
    color,
    values: bins.map(({ count, from }) => (from >= (p85 ?? 0) === fast ? count : null)),
  });
  const audit = (_series: number, bar: number) =>
    navigate(`${auditOf(query, {})}&min_speed_kmh=${bins[bar]?.from}&max_speed_kmh=${bins[bar]?.to}`);
  return (
    <Panel
      title="Speed"
      hint={`In km/h, of the ${number(speeds)} that have one. The 85th percentile is ${amount(p85, "km/h", 1)}.`}
    >
      <Bars
        label={`Speeds: ${bins.map(({ from, to, count }) => `${count} from ${from} to ${to}`).join(", ")}`}
        height={230}
        onPick={audit}
        ticks={bins.map(({ from, to }) => `${from}–${to}`)}
        series={[part("Up to the 85th percentile", "#3b82f6", false), part("Above it", "#f97316", true)]}
        titleOf={(bar) =>
          bins.slice(bar, bar + 1).map(({ from, to, count }) => `${from} to ${to} km/h: ${percent(count / speeds)}`)
        }
      />
    </Panel>
  );
}
