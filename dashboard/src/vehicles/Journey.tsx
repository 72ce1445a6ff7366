import { Stack, Text } from "@mantine/core";
import { IconArrowRight } from "@tabler/icons-react";
import { api } from "../api/client";
import { ofVehicle } from "../api/hooks";
import { duration } from "../text/format";
import { Loaded, Notes } from "../ui/Loaded";
import { Panel } from "../ui/Page";
import { VehicleCard } from "./VehicleCard";
import styles from "./vehicles.module.css";

export function Journey({ id }: { id: string }) {
  const journey = api.useQuery("get", "/v1/vehicles/{vehicle_id}/journey", ofVehicle(id));
  return (
    <Panel title="Journey" hint="Candidates for the same vehicle on other cameras, by looks and travel time.">
      <Loaded query={journey}>
        {({ steps, notes }) => (
          <>
            <Notes notes={notes} />
            {steps.length < 2 ? (
              <Text size="sm">No other camera saw one like it around that time.</Text>
            ) : (
              <ol className={styles.journey}>
                {steps.map(({ vehicle, score, travel_seconds: seconds }, at) => (
                  <li key={vehicle.id}>
                    {at > 0 && (
                      <Stack gap={0} align="center" c="dimmed" fz="xs" miw={48}>
                        <IconArrowRight size={18} aria-hidden />
                        {duration(seconds)}
                      </Stack>
                    )}
                    <VehicleCard vehicle={vehicle} score={score} />
                  </li>
                ))}
              </ol>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}
