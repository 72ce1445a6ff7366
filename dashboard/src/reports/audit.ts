/** From a count to the vehicles behind it. */

import type { CountQuery, Row, Schemas } from "../api/types";
import { addressOf, type Fields } from "../ui/address";
import { SPLITS } from "./measures";

export const countedAddress = (fields: Fields): string => addressOf("/reports/vehicles", fields);

/** The report's own filters, narrowed to the row's interval and group. */
export function auditOf(query: CountQuery, row: Partial<Row>, rules?: Schemas["Rules"]): string {
  const { by, interval, summary, format, tz, ...filters } = query;
  const group = Object.fromEntries(SPLITS.filter((split) => row[split] != null).map((split) => [split, row[split]]));
  // Without an `until` of its own, a report ends with its last record, and includes that.
  const period = { since: row.start ?? query.since, until: row.end ?? query.until };
  return countedAddress({ ...filters, ...group, ...period, rules: rules && JSON.stringify(rules) });
}
