import { Button, Checkbox, NumberInput, Select, SimpleGrid, Stack } from "@mantine/core";
import { useForm } from "@mantine/form";
import { api, SHOWS_ERROR } from "../api/client";
import { useCameraNames, useCameras } from "../api/hooks";
import type { Schemas } from "../api/types";
import { duration } from "../text/format";
import { DataTable } from "../ui/DataTable";
import { Form } from "../ui/Form";
import { Failure, Loaded } from "../ui/Loaded";
import { Panel } from "../ui/Page";

type Link = Schemas["Link"];

export function Links() {
  return <Loaded query={api.useQuery("get", "/v1/links")}>{({ items }) => <Known links={items} />}</Loaded>;
}

function Known({ links }: { links: Link[] }) {
  const nameOf = useCameraNames();
  const cameras = useCameras().data?.map(({ id }) => ({ value: id, label: nameOf(id) }));
  const form = useForm<Link>({
    initialValues: { from_camera: "", to_camera: "", min_seconds: 10, max_seconds: 300, both_ways: true },
  });
  const change = api.useMutation("put", "/v1/links", SHOWS_ERROR);
  const add = () => change.mutate({ body: { items: [...links, form.values] } }, { onSuccess: form.reset });
  const remove = (link: Link) => change.mutate({ body: { items: links.filter((other) => other !== link) } });
  return (
    <Stack maw={860}>
      <Panel
        title="Camera links"
        hint="How long the drive from one camera to another takes. Journeys and similar vehicles then leave out what cannot be."
      >
        <DataTable
          label="Camera links"
          items={links}
          keyOf={(link) => JSON.stringify(link)}
          columns={[
            {
              title: "Way",
              cell: (link) => `${nameOf(link.from_camera)} ${link.both_ways ? "↔" : "→"} ${nameOf(link.to_camera)}`,
            },
            { title: "Takes", cell: (link) => `${duration(link.min_seconds)} to ${duration(link.max_seconds)}` },
            {
              title: "",
              cell: (link) => (
                <Button size="compact-sm" variant="default" onClick={() => remove(link)}>
                  Remove
                </Button>
              ),
              right: true,
            },
          ]}
        />
      </Panel>
      <Panel title="New link">
        <Form onSubmit={add}>
          <SimpleGrid cols={2}>
            <Select label="From" data={cameras} searchable required {...form.getInputProps("from_camera")} />
            <Select label="To" data={cameras} searchable required {...form.getInputProps("to_camera")} />
            <NumberInput label="Fewest seconds" min={0} required {...form.getInputProps("min_seconds")} />
            <NumberInput label="Most seconds" min={0} required {...form.getInputProps("max_seconds")} />
          </SimpleGrid>
          <Checkbox label="And back" {...form.getInputProps("both_ways", { type: "checkbox" })} />
          <Failure error={change.error} />
          <Button type="submit" mr="auto" loading={change.isPending}>
            Add it
          </Button>
        </Form>
      </Panel>
    </Stack>
  );
}
