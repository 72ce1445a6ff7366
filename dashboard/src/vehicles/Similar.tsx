import { Box, Group, Text } from "@mantine/core";
import { useParams } from "react-router";
import { api } from "../api/client";
import { ofVehicle } from "../api/hooks";
import { describe } from "../text/vehicles";
import { useChoices, vehicleAddress } from "../ui/address";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Candidates } from "./Candidates";
import { useVehicleFilter, VehicleFilters } from "./filters";
import { PAGE_LENGTH, VehicleCard } from "./VehicleCard";

export function Component() {
  const { id = "" } = useParams();
  const choices = useChoices();
  const { filter } = useVehicleFilter(choices);
  const vehicle = api.useQuery("get", "/v1/vehicles/{vehicle_id}", ofVehicle(id)).data;
  const found = api.useQuery("get", "/v1/vehicles/{vehicle_id}/similar", {
    params: { path: { vehicle_id: id }, query: { ...filter, limit: PAGE_LENGTH } },
  });
  return (
    <Page title="Similar vehicles" parent={{ to: vehicleAddress(id), label: vehicle ? describe(vehicle) : "Vehicle" }}>
      <Group align="start">
        <Box w={162} mih={172}>
          {vehicle && <VehicleCard vehicle={vehicle} />}
        </Box>
        <Box flex="1 1 340px">
          <VehicleFilters choices={choices} />
          <Text size="sm" c="dimmed" mt="sm">
            These look alike, the most alike first. Vehicles of one make and colour can look the same, so check each
            yourself.
          </Text>
        </Box>
      </Group>
      <Loaded query={found}>{(matches) => <Candidates found={matches} />}</Loaded>
    </Page>
  );
}
