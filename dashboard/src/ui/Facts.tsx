import { Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";
import styles from "./ui.module.css";

/** Names and values. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl className={styles.facts}>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Figures({ children }: { children: ReactNode }) {
  return <div className={styles.figures}>{children}</div>;
}

export function Figure({ name, hint, children }: { name: string; hint?: ReactNode; children: ReactNode }) {
  return (
    <Paper px="md" py="sm" role="group" aria-label={name}>
      <Text size="xs" c="dimmed" fw={550}>
        {name}
      </Text>
      <Text fz={24} fw={650} lh={1.35}>
        {children}
      </Text>
      <Text size="xs" c="dimmed">
        {hint}
      </Text>
    </Paper>
  );
}
