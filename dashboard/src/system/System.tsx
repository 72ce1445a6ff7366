import { Anchor } from "@mantine/core";
import { useParams } from "react-router";
import { useIsAdmin, useMe } from "../api/hooks";
import { AddressedTabs } from "../ui/Layout";
import { Page } from "../ui/Page";
import { Health } from "./Health";
import { Links } from "./Links";
import { Retention } from "./Retention";
import { Tokens } from "./Tokens";
import { Webhooks } from "./Webhooks";

export function Component() {
  const { tab } = useParams();
  const health = { value: "health", label: "Health", content: <Health /> };
  const webhooks = { value: "webhooks", label: "Webhooks", content: <Webhooks /> };
  const forAdmins = [
    { value: "tokens", label: "Tokens", content: <Tokens /> },
    { value: "retention", label: "Retention", content: <Retention /> },
    { value: "links", label: "Links", content: <Links /> },
  ];
  const hint = (
    <>
      DAVE {useMe().data?.version} · <Anchor href="docs">API</Anchor> · <Anchor href="licenses.txt">Licences</Anchor>
    </>
  );
  return (
    <Page title="System" hint={hint}>
      <AddressedTabs base="/system" tab={tab} tabs={[health, webhooks, ...(useIsAdmin() ? forAdmins : [])]} />
    </Page>
  );
}
