import { Alert, Button, Center, Loader } from "@mantine/core";
import { IconAlertCircle, IconInfoCircle } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { messageOf, reachable } from "../api/client";
import { useSignal } from "../api/signal";
import { sentence } from "../text/format";

export function Failure({ error, children }: { error: unknown; children?: ReactNode }) {
  if (!error) return null;
  return (
    <Alert color="red" icon={<IconAlertCircle />} py="sm">
      {sentence(messageOf(error))}
      {children}
    </Alert>
  );
}

/** What the service says about a result, such as that it comes from a simulated camera. */
export function Notes({ notes }: { notes: string[] }) {
  if (notes.length === 0) return null;
  return (
    <Alert color="blue" role="note" icon={<IconInfoCircle />} py={8}>
      {notes.map(sentence).join(" ")}
    </Alert>
  );
}

interface Props<Data> {
  query: { data: Data | undefined; error: unknown; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** What a query gave, or why it gave nothing. While the service is away, the shell says so and old data stay. */
export function Loaded<Data>({ query, children }: Props<Data>) {
  const error = useSignal(reachable) && query.error;
  const loading = query.data === undefined && !error;
  return (
    <>
      <Failure error={error}>
        <Button size="compact-xs" variant="default" ml="sm" onClick={() => query.refetch()}>
          Try again
        </Button>
      </Failure>
      {loading && (
        <Center py={64}>
          <Loader size="sm" role="status" aria-label="Loading" />
        </Center>
      )}
      {query.data !== undefined && children(query.data)}
    </>
  );
}
