import { Alert, Button, Group, Image, PasswordInput, Stack, Text, TextInput } from "@mantine/core";
import type { UseFormReturnType } from "@mantine/form";
import { IconPlugConnected } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { dataOf, http, SHOWS_ERROR } from "../api/client";
import { jpegUrl } from "../api/files";
import { ofCamera } from "../api/hooks";
import type { Camera, Schemas } from "../api/types";
import { amount, duration, reason } from "../text/format";

export interface Source {
  url: string;
  username: string;
  password: string;
}

/** As the API takes it. A password that was left blank is not sent, so that a saved one stays. */
export const loginOf = ({ url, username, password }: Source) => ({
  url: url.trim(),
  username: username || null,
  ...(password && { password }),
});

interface Props {
  form: Pick<UseFormReturnType<Source>, "getInputProps" | "values">;
  saved?: Camera;
}

/** A camera's address and login, and a test that shows a frame or why there is none. */
export function SourceFields({ form, saved }: Props) {
  const trial = useMutation({
    ...SHOWS_ERROR,
    mutationFn: (source: Source) =>
      dataOf(
        saved
          ? http.POST("/v1/cameras/{camera_id}/test", { ...ofCamera(saved.id), body: loginOf(source) })
          : http.POST("/v1/cameras/test", { body: loginOf(source) }),
      ),
  });
  const current = JSON.stringify(loginOf(form.values)) === JSON.stringify(trial.variables && loginOf(trial.variables));
  const failure = current && (trial.error?.message ?? trial.data?.error);
  return (
    <>
      <TextInput
        label="URL"
        description="rtsp, rtmp, srt or http, or a file in the media folder"
        placeholder="rtsp://192.0.2.10:554/stream"
        required
        autoComplete="off"
        spellCheck={false}
        {...form.getInputProps("url")}
      />
      <Group align="end" gap="sm">
        <TextInput flex="1 1 130px" label="Username" autoComplete="off" {...form.getInputProps("username")} />
        <PasswordInput
          flex="1 1 130px"
          label="Password"
          placeholder={saved && "Unchanged"}
          autoComplete="new-password"
          {...form.getInputProps("password")}
        />
        <Button
          variant="default"
          leftSection={<IconPlugConnected size={16} />}
          loading={trial.isPending}
          disabled={!form.values.url.trim()}
          onClick={() => trial.mutate(form.values)}
        >
          Test
        </Button>
      </Group>
      {failure && (
        <Alert color="red" title="No picture">
          {reason(failure)}
        </Alert>
      )}
      {current && trial.data && <Found trial={trial.data} />}
    </>
  );
}

function Found({ trial: { picture, width, height, codec, fps, seconds } }: { trial: Schemas["Trial"] }) {
  if (!picture) return null;
  const facts = ["It works", `${width}×${height}`, codec, fps && amount(fps, "fps", 1), seconds && duration(seconds)];
  return (
    <Stack gap={4} role="status">
      <Image
        src={jpegUrl(picture)}
        alt="A frame from the camera"
        radius="md"
        mah={280}
        fit="contain"
        bg="var(--screen)"
      />
      <Text size="sm" c="dimmed">
        {facts.filter(Boolean).join(" · ")}
      </Text>
    </Stack>
  );
}
