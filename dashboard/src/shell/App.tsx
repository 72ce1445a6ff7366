import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import type { DataRouter } from "react-router";
import { RouterProvider } from "react-router/dom";
import { queries } from "../api/client";
import { token } from "../api/session";
import { useSignal } from "../api/signal";
import { SignIn } from "./SignIn";
import { theme, variables } from "./theme";

export function App({ router }: { router: DataRouter }) {
  const signedInWith = useSignal(token);
  return (
    <MantineProvider theme={theme} cssVariablesResolver={variables} defaultColorScheme="auto">
      <QueryClientProvider client={queries}>
        <Notifications position="top-right" />
        {/* As a transition, leaving a busy wall would wait for a pause in its updates. */}
        {signedInWith ? <RouterProvider key={signedInWith} router={router} useTransitions={false} /> : <SignIn />}
      </QueryClientProvider>
    </MantineProvider>
  );
}
