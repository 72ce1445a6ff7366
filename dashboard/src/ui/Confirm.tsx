import { Button, type ButtonProps, Group, Modal, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { type ReactNode, useEffect, useState } from "react";

interface Question {
  question: string;
  /** What the red button says. */
  action: string;
  onConfirm(): void;
  /** What would follow. */
  children: ReactNode;
}

export function Ask({ question, action, onConfirm, onCancel, children }: Question & { onCancel(): void }) {
  const [opener] = useState(() => document.activeElement as HTMLElement | null);
  useEffect(() => () => opener?.focus(), [opener]);
  return (
    <Modal opened onClose={onCancel} title={question} centered>
      <Text size="sm">{children}</Text>
      <Group justify="end" mt="lg" gap="xs">
        <Button variant="default" onClick={onCancel} data-autofocus>
          Cancel
        </Button>
        <Button color="red" onClick={onConfirm}>
          {action}
        </Button>
      </Group>
    </Modal>
  );
}

/** A button for what cannot be undone. */
export function Confirm({ size, onConfirm, ...question }: Question & Pick<ButtonProps, "size">) {
  const [asking, { open, close }] = useDisclosure();
  const confirm = () => {
    close();
    onConfirm();
  };
  return (
    <>
      <Button variant="default" c="var(--mantine-color-red-text)" size={size} onClick={open}>
        {question.action}
      </Button>
      {asking && <Ask {...question} onConfirm={confirm} onCancel={close} />}
    </>
  );
}
