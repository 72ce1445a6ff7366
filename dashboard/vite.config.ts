import { appendFileSync, readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

const PAGE = "../service/dave/api/page";
const NOTICES = "licenses.txt";
const FONT = "@fontsource-variable/inter";

/** Vite gathers only the licences of scripts. */
const fontLicence: Plugin = {
  name: "font-licence",
  writeBundle() {
    appendFileSync(`${PAGE}/${NOTICES}`, `\n## ${FONT} - (OFL-1.1)\n\n${readFileSync(`node_modules/${FONT}/LICENSE`)}`);
  },
};

export default defineConfig({
  base: "./", // The page also works below a path of a reverse proxy.
  plugins: [fontLicence],
  build: {
    outDir: PAGE,
    emptyOutDir: true,
    license: { fileName: NOTICES },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 700,
    rolldownOptions: { checks: { moduleLevelDirective: false } }, // "use client" is for servers that render.
  },
  server: { proxy: { "/v1": { target: process.env.DAVE_SERVER ?? "http://127.0.0.1:8000", ws: true } } },
});
