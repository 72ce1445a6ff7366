import { Stack } from "@mantine/core";
import type { ReactNode, SyntheticEvent } from "react";

export function Form({ onSubmit, children }: { onSubmit(): void; children: ReactNode }) {
  const submit = (event: SyntheticEvent) => {
    event.preventDefault();
    event.stopPropagation();
    onSubmit();
  };
  return (
    <Stack component="form" onSubmit={submit}>
      {children}
    </Stack>
  );
}
