import {
  ActionIcon,
  Alert,
  Group,
  Loader,
  Text,
  Tooltip,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import {
  IconActivity,
  IconCar,
  IconChartBar,
  IconDeviceCctv,
  IconLayoutGrid,
  IconLogout,
  IconMoon,
  IconSun,
} from "@tabler/icons-react";
import { useRef } from "react";
import { NavLink, Outlet, ScrollRestoration } from "react-router";
import { reachable } from "../api/client";
import { useMe, usePolledCameras } from "../api/hooks";
import { signOut } from "../api/session";
import { useSignal } from "../api/signal";
import { ZONE } from "../text/format";
import { Loaded } from "../ui/Loaded";
import { Brand } from "./Brand";
import styles from "./Shell.module.css";

const VIEWS = [
  { to: "/", label: "Live", icon: IconLayoutGrid },
  { to: "/cameras", label: "Cameras", icon: IconDeviceCctv },
  { to: "/vehicles", label: "Vehicles", icon: IconCar },
  { to: "/reports", label: "Reports", icon: IconChartBar },
  { to: "/system", label: "System", icon: IconActivity },
];

export function Shell() {
  usePolledCameras();
  const me = useMe();
  const main = useRef<HTMLElement>(null);
  return (
    <div className={styles.shell}>
      <button type="button" className={styles.skip} onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header className={styles.side}>
        <Brand />
        <nav aria-label="Views">
          {VIEWS.map((view) => (
            <NavLink key={view.to} to={view.to}>
              <view.icon size={20} stroke={1.75} aria-hidden />
              {view.label}
            </NavLink>
          ))}
        </nav>
        <Account />
      </header>
      <main ref={main} tabIndex={-1}>
        <Away />
        <Loaded query={me}>{() => <Outlet />}</Loaded>
      </main>
      <ScrollRestoration />
    </div>
  );
}

function Away() {
  if (useSignal(reachable)) return null;
  return (
    <Alert color="orange" className={styles.away} icon={<Loader size={16} color="orange" />} py="xs" mb="md">
      The service does not answer. This page carries on by itself when it is back.
    </Alert>
  );
}

function Account() {
  const me = useMe().data;
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const buttons = [
    { label: `Use the ${other} theme`, icon: other === "dark" ? IconMoon : IconSun, act: () => setColorScheme(other) },
    { label: "Sign out", icon: IconLogout, act: () => signOut() },
  ];
  return (
    <div className={styles.account}>
      <div>
        <Text size="xs" fw={600} truncate>
          {me?.role === "viewer" ? "View only" : me?.name}
        </Text>
        <Text size="xs" c="dimmed">
          Times in {ZONE}
        </Text>
      </div>
      <Group gap={4} wrap="nowrap">
        {buttons.map((button) => (
          <Tooltip key={button.label} label={button.label}>
            <ActionIcon variant="default" size="lg" aria-label={button.label} onClick={button.act}>
              <button.icon size={17} />
            </ActionIcon>
          </Tooltip>
        ))}
      </Group>
    </div>
  );
}
