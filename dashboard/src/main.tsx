import "@mantine/core/styles.css";
import "@mantine/notifications/styles.css";
import "./styles.css";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { signInByLinks } from "./api/session";
import { App } from "./shell/App";
import { createRouter } from "./shell/routes";

signInByLinks(); // First, so that the router never sees a token.
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <App router={createRouter()} />
  </StrictMode>,
);
