import { Button, Center, Code, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { refusal, signIn, tokenIn } from "../api/session";
import { useSignal } from "../api/signal";
import { Form } from "../ui/Form";
import { Brand } from "./Brand";

export function SignIn() {
  const [typed, setTyped] = useInputState("");
  const error = useSignal(refusal);
  const submit = () => signIn(tokenIn(typed.trim()) ?? typed.trim());
  return (
    <Center component="main" mih="100dvh" p="md">
      <title>Sign in · DAVE</title>
      <Paper p="xl" w={400} maw="100%">
        <Form onSubmit={submit}>
          <Brand />
          <Stack gap={4}>
            <Title>Sign in</Title>
            <Text size="sm" c="dimmed">
              Open the link that <Code>dave serve</Code> printed, or paste a token. The first one is in{" "}
              <Code>admin.token</Code> in the data folder.
            </Text>
          </Stack>
          <PasswordInput label="Token" value={typed} onChange={setTyped} error={error} required autoFocus />
          <Button type="submit">Sign in</Button>
        </Form>
      </Paper>
    </Center>
  );
}
