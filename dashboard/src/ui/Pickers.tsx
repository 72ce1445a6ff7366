import { MultiSelect, Select, TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { serviceNow } from "../api/client";
import { useCameraNames, useCameras } from "../api/hooks";
import { fromInput, toInput } from "../text/format";
import { ATTRIBUTE_NAMES, CHOICES, valueName } from "../text/vehicles";
import type { Choices } from "./address";
import { PERIODS, periodOf, presetOf, presetPeriod } from "./period";

interface Props {
  choices: Choices;
  name: string;
  label: string;
  values: string[];
  labelOf?(value: string): string;
}

/** A filter with alternatives. What the address names is offered too, such as a deleted camera. */
export function Picker({ choices, name, label, values, labelOf = String }: Props) {
  const chosen = choices.many(name);
  return (
    <MultiSelect
      label={label}
      placeholder={chosen.length ? undefined : "All"}
      data={[...new Set([...values, ...chosen])].map((value) => ({ value, label: labelOf(value) }))}
      value={chosen}
      onChange={(value) => choices.choose({ [name]: value })}
      comboboxProps={{ keepMounted: false }}
      searchable={values.length > 15}
    />
  );
}

export function CameraPicker({ choices }: { choices: Choices }) {
  const ids = useCameras().data?.map(({ id }) => id) ?? [];
  return <Picker choices={choices} name="camera" label="Camera" values={ids} labelOf={useCameraNames()} />;
}

export function AttributePicker({ choices, name }: { choices: Choices; name: keyof typeof CHOICES }) {
  return (
    <Picker choices={choices} name={name} label={ATTRIBUTE_NAMES[name]} values={CHOICES[name]} labelOf={valueName} />
  );
}

export function PeriodPicker({ choices, fallback }: { choices: Choices; fallback: string }) {
  const preset = presetOf(choices, fallback);
  const choose = (period: string | null) => {
    const shown = periodOf(choices, fallback, serviceNow());
    const custom = shown.since ? shown : presetPeriod("today", serviceNow());
    choices.choose(period === "custom" ? { period: null, ...custom } : { period, since: null, until: null });
  };
  return (
    <>
      <Select
        label="Period"
        data={[...PERIODS, { value: "custom", label: "Custom" }]}
        value={preset}
        onChange={choose}
      />
      {preset === "custom" && (
        <>
          <TimePicker choices={choices} name="since" label="From" />
          <TimePicker choices={choices} name="until" label="Until" />
        </>
      )}
    </>
  );
}

/** It waits for the typing to end: on the way to 2026, the year is 2, 20 and 202. */
function TimePicker({ choices, name, label }: Pick<Props, "choices" | "name" | "label">) {
  const chosen = toInput(choices.one(name));
  const [typed, setTyped] = useState(chosen);
  useEffect(() => setTyped(chosen), [chosen]);
  const choose = useDebouncedCallback(
    (text: string) => text > "1970" && choices.choose({ [name]: fromInput(text) }),
    600,
  );
  const type = (text: string) => {
    setTyped(text);
    choose(text);
  };
  return (
    <TextInput
      type="datetime-local"
      label={label}
      value={typed}
      onChange={(event) => type(event.target.value)}
      styles={{ input: { paddingInline: 6, fontSize: 12 } }}
    />
  );
}
