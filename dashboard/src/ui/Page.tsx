import { Anchor, Box, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { type ReactNode, useId } from "react";
import { Link } from "react-router";

interface Props {
  title: string;
  hint?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, hint, actions, parent, children }: Props & { parent?: { to: string; label: string } }) {
  return (
    <Stack>
      <title>{`${title} · DAVE`}</title>
      <Group justify="space-between" gap="xs">
        <Box miw={0}>
          <Title>
            {parent && (
              <Text span inherit c="dimmed" fw={450}>
                <Anchor component={Link} to={parent.to} c="dimmed">
                  {parent.label}
                </Anchor>
                {" / "}
              </Text>
            )}
            {title}
          </Title>
          <Text component="div" size="sm" c="dimmed">
            {hint}
          </Text>
        </Box>
        <Group gap="xs">{actions}</Group>
      </Group>
      {children}
    </Stack>
  );
}

export function Panel({ title, hint, actions, children }: Props) {
  const id = useId();
  return (
    <Paper component="section" aria-labelledby={id} p="md">
      <Group justify="space-between" gap="xs" mb="sm">
        <Box flex="1 1 140px" miw={0}>
          <Title order={2} id={id}>
            {title}
          </Title>
          <Text size="xs" c="dimmed">
            {hint}
          </Text>
        </Box>
        {actions}
      </Group>
      <Stack gap="sm">{children}</Stack>
    </Paper>
  );
}
