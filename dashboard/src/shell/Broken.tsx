import { Button } from "@mantine/core";
import { IconAlertTriangle, IconMapQuestion } from "@tabler/icons-react";
import { useEffect } from "react";
import { Link, useRouteError } from "react-router";
import { messageOf, reachable } from "../api/client";
import { Empty } from "../ui/Empty";

const reload = () => location.reload();

/** Mostly a view's script could not be fetched, as the service was away or has been upgraded. */
export function Broken() {
  const error = useRouteError();
  useEffect(() => reachable.subscribe(() => reachable.get() && reload()), []);
  return (
    <Empty icon={IconAlertTriangle} title="This view could not be shown" hint={messageOf(error)}>
      <Button onClick={reload}>Reload</Button>
    </Empty>
  );
}

export function NotFound() {
  return (
    <Empty icon={IconMapQuestion} title="There is no such page">
      <Button component={Link} to="/">
        Go to the live wall
      </Button>
    </Empty>
  );
}
