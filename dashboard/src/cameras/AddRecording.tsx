import { Button, Checkbox, Progress, Stack, Text, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { SHOWS_ERROR } from "../api/client";
import { uploadRecording } from "../api/files";
import { useMe } from "../api/hooks";
import { bytes, fromInput, ZONE } from "../text/format";
import { Dropzone } from "../ui/Dropzone";
import { Form } from "../ui/Form";
import { Failure } from "../ui/Loaded";
import { useAdding } from "./adding";

export const stemOf = (fileName: string): string => fileName.replace(/\.[^.]*$/, "");

export function AddRecording() {
  const form = useForm({ initialValues: { name: "", start: "", drawFirst: true } });
  const [file, setFile] = useState<File>();
  const [sent, setSent] = useState(0);
  const limit = useMe().data?.limits.upload_bytes ?? Infinity;
  const adding = useAdding();
  const sending = useRef<AbortController>(null);
  useEffect(() => () => sending.current?.abort(), []);

  const upload = useMutation({
    ...SHOWS_ERROR,
    mutationFn: async () => {
      if (!file) throw new Error("Choose a video first.");
      if (file.size > limit)
        throw new Error(`An upload may have ${bytes(limit)} at most. Copy it into the media folder.`);
      const { name, start, drawFirst } = form.values;
      sending.current = new AbortController();
      const { url } = await uploadRecording(file, setSent, sending.current.signal);
      const fields = { url, name: name.trim() || stemOf(file.name), start_time: fromInput(start), enabled: !drawFirst };
      await adding.add(fields, drawFirst ? "rules" : "");
    },
  });

  return (
    <Form onSubmit={upload.mutate}>
      <Dropzone label="Video" onFile={setFile} disabled={upload.isPending}>
        {file ? `${file.name} · ${bytes(file.size)}` : "Drop a video here, or choose one"}
      </Dropzone>
      <TextInput label="Name" placeholder={file && stemOf(file.name)} maxLength={256} {...form.getInputProps("name")} />
      <TextInput
        type="datetime-local"
        step={1}
        label="Time of its first frame"
        description={`In ${ZONE}. Left blank, it is what the file says, or when it was last modified.`}
        {...form.getInputProps("start")}
      />
      <Checkbox
        label="Draw lines and zones before it is analysed"
        {...form.getInputProps("drawFirst", { type: "checkbox" })}
      />
      {upload.isPending && file && (
        <Stack gap={4}>
          <Progress value={100 * sent} aria-label="Uploaded" />
          <Text size="xs" c="dimmed">
            {bytes(sent * file.size)} of {bytes(file.size)}. Closing this cancels the upload.
          </Text>
        </Stack>
      )}
      <Failure error={upload.error} />
      <Button type="submit" ml="auto" loading={upload.isPending} disabled={!file}>
        Upload
      </Button>
    </Form>
  );
}
