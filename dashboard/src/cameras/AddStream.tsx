import { Button, Group, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { useMutation } from "@tanstack/react-query";
import { SHOWS_ERROR } from "../api/client";
import { Form } from "../ui/Form";
import { Failure } from "../ui/Loaded";
import { useAdding } from "./adding";
import { loginOf, SourceFields } from "./Source";

export function AddStream() {
  const form = useForm({ initialValues: { name: "", id: "", url: "", username: "", password: "" } });
  const { name, id } = form.values;
  const adding = useAdding();
  const add = useMutation({
    ...SHOWS_ERROR,
    mutationFn: () => adding.add({ name: name.trim(), id: id.trim(), ...loginOf(form.values) }),
  });
  return (
    <Form onSubmit={add.mutate}>
      <Group align="end" gap="sm">
        <TextInput
          flex="2 1 200px"
          label="Name"
          placeholder="North gate"
          required
          maxLength={256}
          data-autofocus
          {...form.getInputProps("name")}
        />
        <TextInput
          flex="1 1 130px"
          label="Permanent id"
          placeholder={adding.idFor(name)}
          {...form.getInputProps("id")}
        />
      </Group>
      <SourceFields form={form} />
      <Failure error={add.error} />
      <Button type="submit" ml="auto" loading={add.isPending}>
        Add
      </Button>
    </Form>
  );
}
