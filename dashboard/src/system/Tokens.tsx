import { Button, Group, Select, Stack, Text, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { api, BASE, SHOWS_ERROR } from "../api/client";
import type { Schemas } from "../api/types";
import { NOTHING, recent, word } from "../text/format";
import { Confirm } from "../ui/Confirm";
import { DataTable } from "../ui/DataTable";
import { Form } from "../ui/Form";
import { Failure, Loaded } from "../ui/Loaded";
import { Panel } from "../ui/Page";
import { Secret } from "./Secret";

const ROLES = [
  { value: "viewer", label: "Viewer: changes nothing" },
  { value: "admin", label: "Admin: may do anything" },
];

export function Tokens() {
  const tokens = api.useQuery("get", "/v1/tokens");
  return (
    <Stack maw={860}>
      <Panel title="Tokens" hint="Give each person or program its own, so that one can be revoked alone.">
        <Loaded query={tokens}>
          {({ items }) => (
            <DataTable
              label="Tokens"
              items={items}
              keyOf={({ name }) => name}
              columns={[
                { title: "Name", cell: ({ name }) => name },
                { title: "Role", cell: ({ role }) => word(role) },
                { title: "Made", cell: ({ created }) => (created ? recent(created) : NOTHING), minor: true },
                { title: "Last used", cell: ({ last_used }) => (last_used ? recent(last_used) : NOTHING), minor: true },
                { title: "", cell: (token) => <Revoke token={token} />, right: true },
              ]}
            />
          )}
        </Loaded>
      </Panel>
      <NewToken />
    </Stack>
  );
}

function Revoke({ token: { name, builtin } }: { token: Schemas["TokenView"] }) {
  const revoke = api.useMutation("delete", "/v1/tokens/{name}");
  if (builtin)
    return (
      <Text size="sm" c="dimmed">
        Built in
      </Text>
    );
  return (
    <Confirm
      size="compact-sm"
      action="Revoke"
      question={`Revoke ${name}?`}
      onConfirm={() => revoke.mutate({ params: { path: { name } } })}
    >
      Whoever holds it is signed out at once.
    </Confirm>
  );
}

function NewToken() {
  const form = useForm<Schemas["NewToken"]>({ initialValues: { name: "", role: "viewer" } });
  const make = api.useMutation("post", "/v1/tokens", { ...SHOWS_ERROR, onSuccess: form.reset });
  const made = make.data;
  return (
    <Panel title="New token">
      <Form
        onSubmit={() => make.mutate({ body: { ...form.values, name: form.values.name.trim().replace(/\s+/g, "-") } })}
      >
        <Group align="end" gap="sm">
          <TextInput
            flex="1 1 180px"
            label="Name"
            placeholder="control-room"
            required
            {...form.getInputProps("name")}
          />
          <Select flex="1 1 180px" label="Role" data={ROLES} {...form.getInputProps("role")} />
          <Button type="submit" loading={make.isPending}>
            Make it
          </Button>
        </Group>
      </Form>
      <Failure error={make.error} />
      {made?.token && (
        <Secret
          title={`The token for ${made.name}`}
          values={{ Token: made.token, "Link that signs in": `${BASE}/#token=${made.token}` }}
          onClose={make.reset}
        />
      )}
    </Panel>
  );
}
