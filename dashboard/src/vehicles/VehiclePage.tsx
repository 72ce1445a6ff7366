import { Anchor, Button, SimpleGrid, Text } from "@mantine/core";
import { IconBookmark, IconBookmarkFilled, IconDownload, IconZoomScan } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "react-router";
import { api, dataOf, http } from "../api/client";
import { saveAs } from "../api/files";
import { ofVehicle, useCameraNames, useIsAdmin } from "../api/hooks";
import type { Schemas } from "../api/types";
import { amount, duration, moment, percent } from "../text/format";
import { ATTRIBUTE_NAMES, describe, UNKNOWN, valueName } from "../text/vehicles";
import { cameraAddress, vehicleAddress } from "../ui/address";
import { Confirm } from "../ui/Confirm";
import { Facts } from "../ui/Facts";
import { WithAside } from "../ui/Layout";
import { Loaded } from "../ui/Loaded";
import { Page, Panel } from "../ui/Page";
import { Crop } from "./Crop";
import { LOOKS } from "./filters";
import { Happenings } from "./Happenings";
import { Journey } from "./Journey";
import { Path } from "./Path";

type Detail = Schemas["VehicleDetail"];

export function Component() {
  const { id = "" } = useParams();
  const query = api.useQuery("get", "/v1/vehicles/{vehicle_id}", ofVehicle(id), {
    refetchInterval: ({ state }) => !!state.data && !state.data.exit_reason && 2000,
  });
  const vehicle = query.data;
  return (
    <Page
      title={vehicle ? describe(vehicle) : "Vehicle"}
      parent={{ to: "/vehicles", label: "Vehicles" }}
      hint={vehicle && moment(vehicle.first_seen)}
      actions={vehicle && <Actions vehicle={vehicle} />}
    >
      <Loaded query={query}>{(known) => <Details vehicle={known} />}</Loaded>
    </Page>
  );
}

function Actions({ vehicle }: { vehicle: Detail }) {
  const path = ofVehicle(vehicle.id);
  const navigate = useNavigate();
  const isAdmin = useIsAdmin();
  const change = api.useMutation("patch", "/v1/vehicles/{vehicle_id}");
  const remove = api.useMutation("delete", "/v1/vehicles/{vehicle_id}");
  const leaveAndRemove = async () => {
    await navigate("/vehicles", { replace: true }); // First, or this page would ask for the vehicle once more.
    remove.mutate(path);
  };
  const exporting = useMutation({
    mutationFn: async () =>
      saveAs(
        `${vehicle.id}.zip`,
        await dataOf(http.GET("/v1/vehicles/{vehicle_id}/export", { ...path, parseAs: "blob" })),
      ),
  });
  const Bookmark = vehicle.kept ? IconBookmarkFilled : IconBookmark;
  return (
    <>
      <Button component={Link} to={`${vehicleAddress(vehicle.id)}/similar`} leftSection={<IconZoomScan size={16} />}>
        Find similar
      </Button>
      <Button
        variant="default"
        leftSection={<IconDownload size={16} />}
        loading={exporting.isPending}
        onClick={() => exporting.mutate()}
      >
        Export
      </Button>
      {isAdmin && (
        <Button
          variant="default"
          title="Retention never deletes a vehicle that is kept"
          aria-pressed={vehicle.kept}
          leftSection={<Bookmark size={16} />}
          onClick={() => change.mutate({ ...path, body: { kept: !vehicle.kept } })}
        >
          {vehicle.kept ? "Kept" : "Keep"}
        </Button>
      )}
      {isAdmin && !vehicle.kept && vehicle.exit_reason && (
        <Confirm action="Delete" question="Delete this vehicle?" onConfirm={leaveAndRemove}>
          Its pictures, path and events go. It still counts in reports.
        </Confirm>
      )}
    </>
  );
}

function Attribute({ value, confidence }: Schemas["Attribute"]) {
  return (
    <>
      {valueName(value)}{" "}
      <Text span size="xs" c="dimmed">
        {value !== UNKNOWN && percent(confidence)}
      </Text>
    </>
  );
}

function Details({ vehicle }: { vehicle: Detail }) {
  const { movement, speed_kmh: speed } = vehicle;
  const facts = {
    ...Object.fromEntries(LOOKS.map((name) => [ATTRIBUTE_NAMES[name], <Attribute key={name} {...vehicle[name]} />])),
    Speed: speed != null && amount(speed, "km/h"),
    Movement: movement && `${movement.from_leg ?? "unassigned"} → ${movement.to_leg ?? "unassigned"}`,
    Camera: (
      <Anchor component={Link} to={cameraAddress(vehicle.camera)}>
        {useCameraNames()(vehicle.camera)}
      </Anchor>
    ),
    "In view": vehicle.exit_reason
      ? duration((Date.parse(vehicle.last_seen) - Date.parse(vehicle.first_seen)) / 1000)
      : "Now",
    Footage: vehicle.simulated && "Simulated",
    Id: vehicle.id,
  };
  const crops = Array.from({ length: vehicle.crops }, (_, n) => n);
  const aside = (
    <>
      <Panel title="Attributes">
        <Facts facts={facts} />
      </Panel>
      <Happenings vehicle={vehicle} />
    </>
  );
  return (
    <WithAside aside={aside}>
      <Panel title="Pictures" hint={crops.length === 0 && "None are stored."}>
        <SimpleGrid cols={{ base: 2, sm: 4 }} spacing="xs">
          {crops.map((n) => (
            <Crop key={n} vehicle={vehicle} n={n} alt={`Picture ${n + 1}`} />
          ))}
        </SimpleGrid>
      </Panel>
      <Path vehicle={vehicle} />
      <Journey id={vehicle.id} />
    </WithAside>
  );
}
