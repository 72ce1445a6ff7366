import { Text } from "@mantine/core";
import { useState } from "react";
import { useSignal } from "../api/signal";
import { VehicleCard } from "../vehicles/VehicleCard";
import styles from "./live.module.css";
import type { FeedItem, Traffic } from "./traffic";

/** The newest vehicles. It stands still under the pointer or the focus, so that one can be picked. */
export function Feed({ traffic }: { traffic: Traffic }) {
  const newest = useSignal(traffic.feed);
  const [held, hold] = useState<FeedItem[] | null>(null);
  const items = held?.length ? held : newest;
  const [pause, resume] = [() => hold(items), () => hold(null)];
  return (
    <section
      className={styles.feed}
      aria-label="Newest vehicles"
      onPointerEnter={pause}
      onPointerLeave={resume}
      onFocus={pause}
      onBlur={resume}
    >
      {items?.map(({ vehicle, warning }) => (
        <VehicleCard key={vehicle.id} vehicle={vehicle} warning={warning} />
      ))}
      {items?.length === 0 && (
        <Text size="sm" c="dimmed">
          Vehicles appear here as they pass.
        </Text>
      )}
    </section>
  );
}
