import { Stack, Tabs } from "@mantine/core";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import styles from "./ui.module.css";

/** A wide column and a narrow one, which on a small screen goes below it, or above if it `leads`. */
export function WithAside({ aside, leads, children }: { aside: ReactNode; leads?: boolean; children: ReactNode }) {
  return (
    <div className={styles.withAside} data-leads={leads}>
      <Stack>{children}</Stack>
      <Stack>{aside}</Stack>
    </div>
  );
}

export function Filters({ children }: { children: ReactNode }) {
  return <search className={styles.filters}>{children}</search>;
}

interface Props {
  /** The first tab's address. Each other's is below it. */
  base: string;
  tab: string | undefined;
  tabs: { value: string; label: string; content: ReactNode }[];
}

export function AddressedTabs({ base, tab, tabs }: Props) {
  const navigate = useNavigate();
  const shown = tabs.find(({ value }) => value === tab) ?? tabs[0];
  const open = (value: string | null) => navigate(value === tabs[0]?.value ? base : `${base}/${value}`);
  if (!shown || tabs.length === 1) return shown?.content;
  return (
    <Tabs value={shown.value} onChange={open} activateTabWithKeyboard={false}>
      <Tabs.List mb="md">
        {tabs.map(({ value, label }) => (
          <Tabs.Tab key={value} value={value}>
            {label}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Tabs.Panel key={shown.value} value={shown.value}>
        {shown.content}
      </Tabs.Panel>
    </Tabs>
  );
}
