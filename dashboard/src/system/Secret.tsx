import { Alert, Button, CopyButton, Group, Stack, TextInput } from "@mantine/core";

/** What is shown only once. Browsers let a page copy only over HTTPS or on this machine. */
export function Secret({ title, values, onClose }: { title: string; values: Record<string, string>; onClose(): void }) {
  return (
    <Alert color="green" title={title} withCloseButton closeButtonLabel="Close" onClose={onClose}>
      <Stack gap="xs">
        Copy it now. It is not shown again.
        {Object.entries(values).map(([label, value]) => (
          <Group key={label} align="end" gap="xs">
            <TextInput flex={1} label={label} value={value} readOnly onFocus={({ target }) => target.select()} />
            {isSecureContext && (
              <CopyButton value={value}>
                {({ copied, copy }) => (
                  <Button variant="default" onClick={copy}>
                    {copied ? "Copied" : "Copy"}
                  </Button>
                )}
              </CopyButton>
            )}
          </Group>
        ))}
      </Stack>
    </Alert>
  );
}
