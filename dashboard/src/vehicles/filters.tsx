import { useCameras } from "../api/hooks";
import type { Choices } from "../ui/address";
import { Filters } from "../ui/Layout";
import { AttributePicker, CameraPicker, PeriodPicker, Picker } from "../ui/Pickers";
import { usePeriod } from "../ui/period";

export const LOOKS = ["category", "color", "type", "pose"] as const;

/** As the history and the searches take them. */
export function useVehicleFilter(choices: Choices) {
  const { period, asOf, refresh } = usePeriod(choices, "all");
  const lists = Object.fromEntries(["camera", "zone", ...LOOKS].map((name) => [name, choices.many(name)]));
  return { filter: { ...lists, ...period, kept: choices.one("kept") ? true : undefined }, asOf, refresh };
}

export type VehicleFilter = ReturnType<typeof useVehicleFilter>["filter"];

export function VehicleFilters({ choices }: { choices: Choices }) {
  const zones = useCameras().data?.flatMap((camera) => camera.zones.map(({ name }) => name)) ?? [];
  return (
    <Filters>
      <CameraPicker choices={choices} />
      <PeriodPicker choices={choices} fallback="all" />
      {LOOKS.map((name) => (
        <AttributePicker key={name} choices={choices} name={name} />
      ))}
      {zones.length > 0 && <Picker choices={choices} name="zone" label="Has been in" values={zones} />}
    </Filters>
  );
}
