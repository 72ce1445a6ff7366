import { Title } from "@mantine/core";
import { Fragment } from "react";
import { useCameraNames } from "../api/hooks";
import type { CountQuery, Row, Schemas, Split } from "../api/types";
import { duration, percent } from "../text/format";
import { CHOICES, valueName } from "../text/vehicles";
import { type Column, DataTable } from "../ui/DataTable";
import { auditOf } from "./audit";
import { Count } from "./Count";
import { MEASURES, SPLIT_NAMES } from "./measures";

const UNASSIGNED = "unassigned";

const placesOf = ({ of }: CountQuery): Split[] => ["camera", ...MEASURES[of ?? "vehicles"].places];

/** One row for each place and class, for the whole period. */
export const breakdownQuery = (query: CountQuery): CountQuery => ({
  ...query,
  by: [...placesOf(query), ...(query.of === "movements" ? [] : ["category"])],
  interval: "all",
  summary: true,
});

const sum = (rows: Row[]) => rows.reduce((total, { count }) => total + count, 0);
const pick = (row: Row | undefined, splits: Split[]) =>
  Object.fromEntries(splits.map((split) => [split, row?.[split]]));

interface Props {
  query: CountQuery;
  rules?: Schemas["Rules"];
  rows: Row[];
}

export function Breakdown(props: Props) {
  return props.query.of === "movements" ? <Turns {...props} /> : <Classes {...props} />;
}

function Classes({ query, rules, rows }: Props) {
  const nameOf = useCameraNames();
  const places = placesOf(query);
  const groups = [...Map.groupBy(rows, (row) => JSON.stringify(pick(row, places)))].map(([key, members]) => ({
    key,
    members,
    place: pick(members[0], places),
  }));
  const all = groups.length > 1 ? [{ key: "all", members: rows, place: {} as Partial<Row> }] : [];
  type Group = (typeof all)[number];

  const count = ({ members, place }: Group, category?: string) => (
    <Count
      count={sum(members.filter((row) => !category || row.category === category))}
      coverage={Math.max(...members.map((row) => row.coverage))}
      to={auditOf(query, { ...place, category }, rules)}
      strong={!category}
    />
  );
  const named = query.camera?.length === 1 && places.length > 1 ? places.slice(1) : places;
  const name = ({ place }: Group, split: Split) => {
    const value = place[split];
    return value == null ? split === named[0] && <b>All</b> : split === "camera" ? nameOf(value) : value;
  };
  const meanDwell = ({ members }: Group) =>
    members.reduce((total, row) => total + row.count * (row.mean_dwell_seconds ?? 0), 0) / sum(members) || null;
  const columns: (Column<Group> | false)[] = [
    ...named.map((split) => ({ title: SPLIT_NAMES[split], cell: (group: Group) => name(group, split) })),
    { title: "Total", cell: (group) => count(group), right: true },
    ...CHOICES.category
      .filter((category) => rows.some((row) => row.category === category))
      .map((category) => ({ title: valueName(category), cell: (group: Group) => count(group, category), right: true })),
    query.of === "visits" && { title: "Mean stay", cell: (group) => duration(meanDwell(group)), right: true },
    { title: "Analysed", cell: ({ key, members }) => key !== "all" && percent(members[0]?.coverage ?? 0), right: true },
  ];
  return (
    rows.length > 0 && (
      <DataTable label="Counts by class" items={[...groups, ...all]} keyOf={({ key }) => key} columns={columns} />
    )
  );
}

/** For each camera, a row for each leg that vehicles came by and a column for each that they went by. */
function Turns({ query, rules, rows }: Props) {
  const nameOf = useCameraNames();
  return [...Map.groupBy(rows, (row) => row.camera ?? "")].map(([camera, moves]) => {
    const seen = new Set(moves.flatMap((row) => [row.from_leg, row.to_leg]));
    const legs = [
      ...[...seen].sort((one, other) => Number(one === UNASSIGNED) - Number(other === UNASSIGNED)),
      undefined,
    ];
    const count = (from_leg?: string, to_leg?: string) => (
      <Count
        count={sum(
          moves.filter((row) => (from_leg ?? row.from_leg) === row.from_leg && (to_leg ?? row.to_leg) === row.to_leg),
        )}
        to={auditOf(query, { camera, from_leg, to_leg }, rules)}
        strong={!from_leg || !to_leg}
      />
    );
    const columns = legs.map((to) => ({
      title: to ? `To ${to}` : "Total",
      cell: (from?: string) => count(from, to),
      right: true,
    }));
    return (
      <Fragment key={camera}>
        {query.camera?.length !== 1 && <Title order={3}>{nameOf(camera)}</Title>}
        <DataTable
          label={`Turning movements at ${nameOf(camera)}`}
          items={legs}
          keyOf={(leg) => leg ?? ""}
          columns={[{ title: "From", cell: (from) => from ?? <b>All</b> }, ...columns]}
        />
      </Fragment>
    );
  });
}
