import { Group, Pagination, SegmentedControl, Select, Text } from "@mantine/core";
import { useState } from "react";
import { useNavigate } from "react-router";
import { useCameraNames } from "../api/hooks";
import type { CountQuery, Row, Split } from "../api/types";
import { percent, span, ZONE } from "../text/format";
import type { Choices } from "../ui/address";
import { DataTable } from "../ui/DataTable";
import { Panel } from "../ui/Page";
import type { Period } from "../ui/period";
import { auditOf } from "./audit";
import { Bars } from "./Bars";
import { Count } from "./Count";
import { chartInterval, INTERVALS, type Interval, tickFormat } from "./intervals";
import { MEASURES, SPLIT_NAMES } from "./measures";
import { type Slot, seriesOf, slotsOf } from "./series";
import { Reported, useReport } from "./useReport";

const ROWS_ON_A_PAGE = 24;
const FORMS = [
  { value: "chart", label: "Chart" },
  { value: "table", label: "Table" },
];

export const chosenInterval = (choices: Choices) => INTERVALS.find(({ value }) => value === choices.one("interval"));

function splitsFor({ of = "vehicles" }: CountQuery) {
  const places = MEASURES[of ?? "vehicles"].places.map((place) => [place]);
  const both = of === "crossings" ? [["category", "direction"]] : [];
  return ([["category"], ...both, ...places, ["camera"], ["type"], ["color"]] as Split[][]).map((splits) => ({
    splits,
    value: splits.join(","),
    label: `By ${splits.map((split) => SPLIT_NAMES[split].toLowerCase().replace(/^(from|to)$/, "leg $1")).join(" and ")}`,
  }));
}

interface Props {
  query: CountQuery;
  /** The query's, or where that is open, that of the records. */
  period: Period;
  choices: Choices;
}

/** Apart from the panel, so that it can be fetched at the same time as the totals. */
export function useVolume({ query, period, choices }: Props) {
  const options = splitsFor(query);
  const { splits = [], value } = options.find((option) => option.value === choices.one("by")) ?? options[0] ?? {};
  const chosen = chosenInterval(choices);
  const interval = chartInterval(period, chosen);
  const report = useReport(
    { ...query, by: splits, interval: interval.value },
    { enabled: !!period.since && !!period.until },
  );
  return { query, period, choices, options, splits, value, chosen, interval, report };
}

export function Volume({
  query,
  period,
  choices,
  options,
  splits,
  value,
  chosen,
  interval,
  report,
}: ReturnType<typeof useVolume>) {
  const form = choices.one("form") ?? "chart";
  const hint = `For each ${interval.label.replace("1 ", "")}, in ${ZONE}.${chosen && chosen !== interval ? ` The CSV has each ${chosen.label.replace("1 ", "")}.` : ""}`;
  const controls = (
    <Group gap="xs">
      <Select
        size="xs"
        w={180}
        aria-label="Split"
        data={options.map((option) => ({ value: option.value, label: option.label }))}
        value={value}
        onChange={(by) => choices.choose({ by })}
      />
      <SegmentedControl
        size="xs"
        aria-label="Form"
        data={FORMS}
        value={form}
        onChange={(chosenForm) => choices.choose({ form: chosenForm })}
      />
    </Group>
  );
  const Shown = form === "table" ? VolumeTable : VolumeChart;
  return (
    <Panel title="Volume" hint={hint} actions={controls}>
      <Reported report={report}>
        {({ items }) => <Shown rows={items} splits={splits} query={query} period={period} interval={interval} />}
      </Reported>
    </Panel>
  );
}

interface Shown extends Omit<Props, "choices"> {
  rows: Row[];
  splits: Split[];
  interval: Interval;
}

function VolumeChart({ rows, splits, query, period, interval }: Shown) {
  const navigate = useNavigate();
  const series = seriesOf(rows, splits, useCameraNames());
  const slots = slotsOf(rows);
  const tick = tickFormat(period, interval);
  const titleOf = (bar: number) =>
    slots
      .slice(bar, bar + 1)
      .flatMap(({ start, end, coverage }) => [
        span(start, end),
        coverage ? `${percent(coverage)} analysed` : "Not analysed",
      ]);
  return (
    <>
      <Bars
        label="Volume over time. The table has the same figures."
        height={290}
        ticks={slots.map(({ start }) => tick(start))}
        series={series.map((each) => ({
          ...each,
          values: each.rows.map(({ count, coverage }) => (count || coverage ? count : null)),
        }))}
        missing={slots.map(({ coverage }) => 1 - coverage)}
        titleOf={titleOf}
        onPick={(which, bar) => navigate(auditOf(query, series[which]?.rows[bar] ?? {}))}
      />
      <Text size="xs" c="dimmed">
        Choose a bar to see its vehicles. Hatched time was not analysed, or only in part, and counts are never scaled
        up.
      </Text>
    </>
  );
}

function VolumeTable({ rows, splits, query }: Shown) {
  const [wanted, setPage] = useState(1);
  const series = seriesOf(rows, splits, useCameraNames());
  const slots = slotsOf(rows).map((slot, at) => ({ ...slot, at }));
  const pages = Math.ceil(slots.length / ROWS_ON_A_PAGE);
  const page = Math.min(wanted, pages);
  const count = (row?: Slot, strong = false) =>
    row && <Count count={row.count} coverage={row.coverage} to={auditOf(query, row)} strong={strong} />;
  return (
    <>
      <DataTable
        label="Volume"
        items={slots.slice((page - 1) * ROWS_ON_A_PAGE, page * ROWS_ON_A_PAGE)}
        keyOf={({ start }) => start}
        columns={[
          {
            title: "Interval",
            cell: ({ start, end }) => <span style={{ whiteSpace: "nowrap" }}>{span(start, end)}</span>,
          },
          { title: "Total", cell: (slot) => count(slot, true), right: true },
          ...series.map((each) => ({
            title: each.label,
            cell: ({ at }: (typeof slots)[number]) => count(each.rows[at]),
            right: true,
          })),
          { title: "Analysed", cell: ({ coverage }) => percent(coverage), right: true },
        ]}
      />
      <Pagination size="sm" total={pages} value={page} onChange={setPage} withControls={false} hideWithOnePage />
    </>
  );
}
