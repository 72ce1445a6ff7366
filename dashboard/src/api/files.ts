import { BASE, errorOf, unreachable } from "./client";
import { token } from "./session";
import type { Schemas } from "./types";

/** Pictures need the token, so `<img>` cannot fetch them. Unlike an object URL, this needs no clearing up. */
export function dataUrl(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

export const jpegUrl = (base64: string): string => `data:image/jpeg;base64,${base64}`;

export function saveAs(name: string, blob: Blob): void {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** By XMLHttpRequest, as fetch cannot tell how much has been sent. */
export function uploadRecording(
  file: File,
  progressed: (share: number) => void,
  signal: AbortSignal,
): Promise<Schemas["Upload"]> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const query = new URLSearchParams({ name: file.name, modified: new Date(file.lastModified).toISOString() });
    request.open("POST", `${BASE}/v1/recordings?${query}`);
    request.setRequestHeader("Authorization", `Bearer ${token.get()}`);
    request.upload.onprogress = ({ loaded, total }) => progressed(loaded / total);
    request.onload = () =>
      request.status === 201
        ? resolve(JSON.parse(request.responseText))
        : reject(errorOf(request.status, request.responseText));
    request.onerror = () => reject(unreachable());
    request.onabort = () => reject(new Error("The upload was cancelled."));
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
