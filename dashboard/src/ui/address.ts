import { createSearchParams, useSearchParams } from "react-router";

export type Fields = Record<string, string | number | boolean | string[] | null | undefined>;

const pairs = (fields: Fields) =>
  Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().flatMap((value): [string, string][] => (value || value === 0 ? [[name, String(value)]] : [])),
  );

export const addressOf = (path: string, fields: Fields): string => `${path}?${createSearchParams(pairs(fields))}`;
export const cameraAddress = (id: string, tab = ""): string => `/cameras/${encodeURIComponent(id)}${tab && `/${tab}`}`;
export const vehicleAddress = (id: string): string => `/vehicles/${encodeURIComponent(id)}`;

/** A view's choices live in its address, so that it can be bookmarked and Back undoes them. */
export function useChoices() {
  const [given, set] = useSearchParams();
  return {
    one: (name: string) => given.get(name) ?? undefined,
    many: (name: string) => given.getAll(name),
    any: given.size > 0,
    choose: (changes: Fields) =>
      set([...[...given].filter(([name]) => !(name in changes)), ...pairs(changes)], { preventScrollReset: true }),
    clear: () => set([]),
  };
}

export type Choices = ReturnType<typeof useChoices>;
