import { type CSSVariablesResolver, createTheme } from "@mantine/core";

export const theme = createTheme({
  fontFamily: "Inter, system-ui, sans-serif",
  primaryColor: "blue",
  primaryShade: 7,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  colors: {
    blue: [
      "#eff6ff",
      "#dbeafe",
      "#bfdbfe",
      "#93c5fd",
      "#7cb2fb",
      "#60a5fa",
      "#3b82f6",
      "#2563eb",
      "#1d4ed8",
      "#1e40af",
    ],
    dark: [
      "#dde3ec",
      "#b7c0cd",
      "#94a0b2",
      "#6b788b",
      "#364152",
      "#2a3340",
      "#1f2631",
      "#161b24",
      "#11161d",
      "#0d1117",
    ],
  },
  headings: {
    fontWeight: "650",
    sizes: { h1: { fontSize: "1.375rem" }, h2: { fontSize: "0.9375rem" }, h3: { fontSize: "0.875rem" } },
  },
  components: {
    Paper: { defaultProps: { withBorder: true } },
    Badge: { defaultProps: { variant: "light", tt: "none", fw: 600, radius: "sm" } },
    Anchor: { defaultProps: { inherit: true } },
    Select: { defaultProps: { allowDeselect: false } },
    Modal: { defaultProps: { closeButtonProps: { "aria-label": "Close" } }, styles: { title: { fontWeight: 650 } } },
  },
});

/** Mantine's own grays are too faint on these pages. */
export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#5d6877",
    "--mantine-color-placeholder": "#7d8796",
    "--mantine-color-text": "#151b26",
    "--mantine-color-gray-light": "var(--edge)",
  },
  dark: { "--mantine-color-gray-light": "var(--edge)" },
});
