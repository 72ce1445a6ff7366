import type { CountQuery, Row } from "../api/types";
import { amount, dayAndMinute, duration, NOTHING, number, percent, span } from "../text/format";
import { Figure, Figures } from "../ui/Facts";
import { HOUR_MS } from "../ui/period";
import { auditOf } from "./audit";
import { Count } from "./Count";
import { MEASURES } from "./measures";

export function Totals({ query, total }: { query: CountQuery; total: Row }) {
  const { peak_start: start, peak_factor: factor } = total;
  const peak = start && { start, end: new Date(Date.parse(start) + HOUR_MS).toISOString() };
  return (
    <Figures>
      <Figure name={MEASURES[query.of ?? "vehicles"].label} hint={span(total.start, total.end)}>
        <Count count={total.count} coverage={total.coverage} to={auditOf(query, {})} />
      </Figure>
      <Figure
        name="Peak hour"
        hint={
          peak
            ? `From ${dayAndMinute(peak.start)}${factor ? `, factor ${number(factor, 2)}` : ""}`
            : "Takes four whole quarter hours"
        }
      >
        {peak ? <Count count={total.peak_count ?? 0} to={auditOf(query, peak)} /> : NOTHING}
      </Figure>
      {!!total.speeds && (
        <Figure name="85th percentile speed" hint={`Mean ${amount(total.mean_speed_kmh, "km/h", 1)}`}>
          {amount(total.p85_speed_kmh, "km/h", 1)}
        </Figure>
      )}
      {total.mean_dwell_seconds != null && (
        <Figure name="Mean stay" hint={`Longest ${duration(total.max_dwell_seconds)}`}>
          {duration(total.mean_dwell_seconds)}
        </Figure>
      )}
      <Figure name="Analysed" hint="Of the period, with these rules">
        {percent(total.coverage)}
      </Figure>
    </Figures>
  );
}
