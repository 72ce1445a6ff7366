import { Alert, Badge, Group, Paper } from "@mantine/core";
import { IconCarOff } from "@tabler/icons-react";
import { useInfiniteQuery } from "@tanstack/react-query";
import { useLocation } from "react-router";
import { dataOf, http } from "../api/client";
import { useCameraNames } from "../api/hooks";
import type { paths } from "../api/schema";
import { dayAndMinute, plural, span } from "../text/format";
import { useChoices } from "../ui/address";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Cards, More, PAGE_LENGTH, VehicleCard } from "../vehicles/VehicleCard";
import { MEASURE_LIST, MEASURES, SPLIT_NAMES, SPLITS } from "./measures";
import { valueLabel } from "./series";

type After = NonNullable<paths["/v1/counts/vehicles"]["get"]["parameters"]["query"]>["after"];

/** The vehicles behind a count. Its address holds the report's query, narrowed to that count. */
export function Component() {
  const choices = useChoices();
  const nameOf = useCameraNames();
  const of = MEASURE_LIST.find((each) => each === choices.one("of")) ?? "vehicles";
  const [since, until, rules] = ["since", "until", "rules"].map(choices.one);
  const [slowest, fastest] = ["min_speed_kmh", "max_speed_kmh"].map(choices.one);
  const speeds = fastest ? { min_speed_kmh: Number(slowest ?? 0), max_speed_kmh: Number(fastest) } : {};
  const recount = choices.one("recount") ? true : undefined;
  const filters = SPLITS.filter((split) => choices.one(split) !== undefined).map(
    (split) => [split, choices.many(split)] as const,
  );
  const pages = useInfiniteQuery({
    queryKey: ["counted", useLocation().search],
    queryFn: ({ pageParam: after, signal }) => {
      const params = {
        query: { of, since, until, recount, ...Object.fromEntries(filters), ...speeds, limit: PAGE_LENGTH, after },
      };
      return dataOf(
        rules
          ? http.POST("/v1/counts/vehicles", { params, signal, body: JSON.parse(rules) })
          : http.GET("/v1/counts/vehicles", { params, signal }),
      );
    },
    initialPageParam: undefined as After,
    getNextPageParam: (page) => page.next as After,
  });
  const count = pages.data?.pages[0]?.count;
  const missing = pages.data?.pages.reduce((sum, page) => sum + page.missing, 0);
  const terms = [
    since && until ? span(since, until) : since ? `Since ${dayAndMinute(since)}` : "All time",
    ...filters.map(
      ([split, values]) =>
        `${SPLIT_NAMES[split]}: ${values.map((value) => valueLabel(split, value, nameOf)).join(", ")}`,
    ),
    ...(fastest ? [`${slowest} to ${fastest} km/h`] : []),
    ...(recount || rules ? ["Recounted"] : []),
  ];
  return (
    <Page
      title={count === undefined ? MEASURES[of].label : plural(count, MEASURES[of].noun)}
      parent={{ to: "/reports", label: "Reports" }}
      hint="The vehicles behind this count, oldest first."
    >
      <Group gap={6}>
        {terms.map((term) => (
          <Badge key={term} color="gray" size="lg" fw={500}>
            {term}
          </Badge>
        ))}
      </Group>
      {!!missing && (
        <Alert color="gray" py="xs">
          {plural(missing, "vehicle")} of these still count, but have been deleted since.
        </Alert>
      )}
      {count === 0 && (
        <Paper>
          <Empty icon={IconCarOff} title="Nothing was counted here" />
        </Paper>
      )}
      <Loaded query={pages}>
        {(found) => (
          <Cards>
            {found.pages
              .flatMap(({ items }) => items)
              .map(({ time, vehicle }) => (
                <VehicleCard key={time + vehicle.id} vehicle={vehicle} time={time} />
              ))}
          </Cards>
        )}
      </Loaded>
      <More pages={pages} />
    </Page>
  );
}
