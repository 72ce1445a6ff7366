import { Badge, Button } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useCameraNames } from "../api/hooks";
import { amount, recent } from "../text/format";
import { describe } from "../text/vehicles";
import { vehicleAddress } from "../ui/address";
import { Crop, type Pictured } from "./Crop";
import styles from "./vehicles.module.css";

export const PAGE_LENGTH = 42;

interface Props {
  vehicle: Pictured;
  /** Default: when it was first seen. */
  time?: string;
  warning?: string;
  /** How alike it looks to what was sought, up to 1. */
  score?: number | null;
}

export function VehicleCard({ vehicle, time = vehicle.first_seen, warning, score }: Props) {
  const camera = useCameraNames()(vehicle.camera);
  return (
    <Link to={vehicleAddress(vehicle.id)} className={styles.card}>
      <Crop vehicle={vehicle} />
      <strong>{describe(vehicle)}</strong>
      <span>{camera}</span>
      <span>
        <time dateTime={time}>{recent(time)}</time>
      </span>
      <div className={styles.badges}>
        {warning && (
          <Badge variant="filled" color="red" size="sm">
            {warning}
          </Badge>
        )}
        {score != null && (
          <Badge variant="filled" size="sm">
            Likeness {score.toFixed(2)}
          </Badge>
        )}
        {score == null && !warning && vehicle.speed_kmh != null && (
          <Badge variant="filled" color="#000a" size="sm">
            {amount(vehicle.speed_kmh, "km/h")}
          </Badge>
        )}
      </div>
    </Link>
  );
}

export function Cards({ children }: { children: ReactNode }) {
  return <div className={styles.cards}>{children}</div>;
}

export function More({
  pages,
}: {
  pages: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage(): unknown };
}) {
  if (!pages.hasNextPage) return null;
  return (
    <Button variant="default" mx="auto" loading={pages.isFetchingNextPage} onClick={() => pages.fetchNextPage()}>
      Show more
    </Button>
  );
}
