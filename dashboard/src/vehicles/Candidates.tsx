import { Paper, Stack, Title } from "@mantine/core";
import { IconZoomQuestion } from "@tabler/icons-react";
import type { Schemas } from "../api/types";
import { Empty } from "../ui/Empty";
import { Notes } from "../ui/Loaded";
import { Cards, VehicleCard } from "./VehicleCard";

export function Candidates({ found }: { found: Schemas["Candidates"] }) {
  const groups = [
    { title: "Candidates", matches: found.items },
    { title: "Where what you filter by could not be told", matches: found.unknown },
    { title: "At times that fit no link between the cameras", matches: found.other_trips },
  ].filter(({ matches }) => matches.length);
  return (
    <>
      <Notes notes={found.notes} />
      {groups.length === 0 && (
        <Paper>
          <Empty icon={IconZoomQuestion} title="No candidates" hint="Try fewer filters, or a longer period." />
        </Paper>
      )}
      {groups.map(({ title, matches }) => (
        <Stack key={title} component="section" aria-label={title} gap="xs">
          <Title order={2}>{title}</Title>
          <Cards>
            {matches.map(({ vehicle, score }) => (
              <VehicleCard key={vehicle.id} vehicle={vehicle} score={score} />
            ))}
          </Cards>
        </Stack>
      ))}
    </>
  );
}
