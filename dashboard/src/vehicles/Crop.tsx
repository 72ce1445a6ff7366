import { useIntersection } from "@mantine/hooks";
import { IconPhotoOff } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { dataOf, http } from "../api/client";
import { dataUrl } from "../api/files";
import type { Vehicle } from "../api/types";
import styles from "./vehicles.module.css";

/** An event's vehicle does not say which crop is best. */
export type Pictured = Vehicle & { best_crop?: number | null };

/** It is fetched when it comes on screen. */
export function Crop({
  vehicle,
  n = vehicle.best_crop ?? 0,
  alt = "",
}: {
  vehicle: Pictured;
  n?: number;
  alt?: string;
}) {
  const { ref, entry } = useIntersection({ rootMargin: "300px" });
  const params = { path: { vehicle_id: vehicle.id, n } };
  const crop = useQuery({
    queryKey: ["crop", vehicle.id, n],
    queryFn: async () =>
      dataUrl(await dataOf(http.GET("/v1/vehicles/{vehicle_id}/crops/{n}", { params, parseAs: "blob" }))),
    enabled: vehicle.crops > 0 && !!entry?.isIntersecting,
    // While the vehicle is in view, a better crop may take this one's place.
    staleTime: vehicle.exit_reason ? 60_000 : 5000,
    gcTime: 60_000,
  });
  return (
    <div ref={ref} className={styles.crop}>
      {crop.data && <img src={crop.data} alt={alt} />}
      {!crop.data && (crop.error || vehicle.crops === 0) && (
        <IconPhotoOff stroke={1.4} role="img" aria-label="No picture" />
      )}
    </div>
  );
}
