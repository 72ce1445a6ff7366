import { Group, Stack, Text, ThemeIcon } from "@mantine/core";
import type { Icon } from "@tabler/icons-react";
import type { ReactNode } from "react";

interface Props {
  icon: Icon;
  title: string;
  hint?: ReactNode;
  /** What the user can do about it. */
  children?: ReactNode;
}

export function Empty({ icon: Picture, title, hint, children }: Props) {
  return (
    <Stack align="center" gap={6} py={48} px="md" ta="center">
      <ThemeIcon variant="light" size={52} radius="xl" mb={6}>
        <Picture size={26} stroke={1.6} aria-hidden />
      </ThemeIcon>
      <Text fw={600}>{title}</Text>
      <Text size="sm" c="dimmed" maw={420}>
        {hint}
      </Text>
      <Group mt="xs" gap="xs" justify="center">
        {children}
      </Group>
    </Stack>
  );
}
