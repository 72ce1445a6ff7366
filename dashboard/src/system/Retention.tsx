import { Button, NumberInput, SimpleGrid, Stack } from "@mantine/core";
import { useForm } from "@mantine/form";
import { useDisclosure } from "@mantine/hooks";
import { notifications } from "@mantine/notifications";
import { api, SHOWS_ERROR } from "../api/client";
import type { Schemas } from "../api/types";
import { bytes, number, plural } from "../text/format";
import { Ask } from "../ui/Confirm";
import { Form } from "../ui/Form";
import { Failure, Loaded } from "../ui/Loaded";
import { orNull, type Typed } from "../ui/numbers";
import { Panel } from "../ui/Page";

export function Retention() {
  return (
    <Loaded query={api.useQuery("get", "/v1/retention", {}, { gcTime: 0 })}>{(now) => <Limits now={now} />}</Loaded>
  );
}

type Now = Schemas["RetentionView"];

const typed = ({ max_days, max_gb }: Now["pictures"]): Record<"days" | "gb", Typed> => ({
  days: max_days ?? "",
  gb: max_gb ?? "",
});
const limit = ({ days, gb }: ReturnType<typeof typed>) => ({ max_days: orNull(days), max_gb: orNull(gb) });

function Limits({ now: { pictures, records, usage } }: { now: Now }) {
  const form = useForm({ initialValues: { pictures: typed(pictures), records: typed(records) } });
  const [asking, { open, close }] = useDisclosure();
  const change = api.useMutation("put", "/v1/retention", {
    ...SHOWS_ERROR,
    onSuccess: () => {
      form.resetDirty();
      notifications.show({ message: "The retention is saved." });
    },
  });
  const body = { pictures: limit(form.values.pictures), records: limit(form.values.records) };
  const deletes = Object.values(body).some(({ max_days, max_gb }) => max_days !== null || max_gb !== null);
  const save = () => {
    close();
    change.mutate({ body });
  };
  const parts = [
    { key: "pictures", title: "Pictures", hint: `Crops and scenes: ${bytes(usage.pictures_gb * 1e9)} now.` },
    {
      key: "records",
      title: "Records",
      hint: `${plural(usage.vehicles, "vehicle")} with their paths and events: ${bytes(usage.records_gb * 1e9)} now. Kept for good: ${number(usage.kept)}.`,
    },
  ];
  return (
    <Stack maw={860}>
      <Form onSubmit={deletes ? open : save}>
        {parts.map(({ key, title, hint }) => (
          <Panel key={key} title={title} hint={hint}>
            <SimpleGrid cols={2}>
              <NumberInput
                label="Most days"
                placeholder="For ever"
                allowNegative={false}
                {...form.getInputProps(`${key}.days`)}
              />
              <NumberInput
                label="Most gigabytes"
                placeholder="No limit"
                allowNegative={false}
                {...form.getInputProps(`${key}.gb`)}
              />
            </SimpleGrid>
          </Panel>
        ))}
        <Failure error={change.error} />
        <Button type="submit" mr="auto" loading={change.isPending} disabled={!form.isDirty()}>
          Save
        </Button>
      </Form>
      {asking && (
        <Ask question="Delete what is beyond these limits?" action="Save and delete" onConfirm={save} onCancel={close}>
          From now on the oldest are deleted, and cannot be brought back. Counts and kept vehicles stay.
        </Ask>
      )}
    </Stack>
  );
}
