import { Button, Group, Select, Text } from "@mantine/core";
import { useState } from "react";
import { serviceNow } from "../api/client";
import { isRecording } from "../api/hooks";
import type { Camera, CountQuery, Measure, Schemas } from "../api/types";
import { Breakdown, breakdownQuery } from "../reports/Breakdown";
import { MEASURES, measuresFor } from "../reports/measures";
import { Reported, useReport } from "../reports/useReport";
import { rulesOf, type Shape } from "../scene/shapes";
import { plural, span, ZONE } from "../text/format";
import { Failure } from "../ui/Loaded";
import { Panel } from "../ui/Page";
import { PERIODS, presetPeriod } from "../ui/period";
import { unfinished } from "./draft";

/** Counts the stored paths with the rules as they are drawn now, saved or not. */
export function Recount({ camera, shapes }: { camera: Camera; shapes: Shape[] }) {
  const rules = rulesOf(shapes);
  const measures = measuresFor([rules]).filter((each) => each !== "vehicles");
  const [chosen, choose] = useState<Measure | null>(null);
  const [period, setPeriod] = useState<string | null>(isRecording(camera) ? "all" : "today");
  const [asked, ask] = useState<{ shapes: Shape[]; query: CountQuery }>();
  const of = measures.find((each) => each === chosen) ?? measures[0];
  const recount = () =>
    ask({ shapes, query: { of, camera: [camera.id], tz: ZONE, ...presetPeriod(period ?? "all", serviceNow()) } });
  const current = asked?.shapes === shapes && asked;
  const fault = current && unfinished(shapes);
  if (!of) return null;
  const controls = (
    <Group gap="xs">
      {measures.length > 1 && (
        <Select
          size="xs"
          w={160}
          aria-label="What to recount"
          data={measures.map((value) => ({ value, label: MEASURES[value].label }))}
          value={of}
          onChange={choose}
        />
      )}
      <Select size="xs" w={130} aria-label="Period" data={PERIODS} value={period} onChange={setPeriod} />
      <Button size="xs" variant="light" onClick={recount}>
        Recount
      </Button>
    </Group>
  );
  return (
    <Panel title="Recount the past" hint="With the rules as drawn. Nothing stored changes." actions={controls}>
      <Failure error={fault} />
      {current && !fault && <Result query={current.query} rules={rules} />}
    </Panel>
  );
}

function Result({ query, rules }: { query: CountQuery; rules: Schemas["Rules"] }) {
  const report = useReport(breakdownQuery(query), { rules });
  return (
    <Reported report={report}>
      {({ summary, total }) => (
        <>
          <Text size="sm" role="status">
            {plural(total?.count ?? 0, MEASURES[query.of ?? "vehicles"].noun)}
            {total && `, ${span(total.start, total.end)}`}
          </Text>
          <Breakdown query={query} rules={rules} rows={summary} />
        </>
      )}
    </Reported>
  );
}
