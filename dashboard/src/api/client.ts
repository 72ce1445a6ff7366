import { notifications } from "@mantine/notifications";
import { MutationCache, QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import createHooks from "openapi-react-query";
import type { paths } from "./schema";
import { signOut, token } from "./session";
import { Signal } from "./signal";

export const BASE = new URL(".", location.href).href.slice(0, -1);
export const reachable = new Signal(true);

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 where there was no answer. */
    readonly status = 0,
  ) {
    super(message);
  }
}

export const unreachable = (): ApiError => new ApiError("The service does not answer.");

export function errorOf(status: number, body: string): ApiError {
  try {
    return new ApiError(String(JSON.parse(body).detail), status);
  } catch {
    return new ApiError(`The service answered with status ${status}.`, status);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

let clockAheadMs = 0;
/** The time by the service's clock, which stamps the events. The browser's may be wrong. */
export const serviceNow = (): number => Date.now() + clockAheadMs;

function setClock(reply: Response): void {
  const ahead = Date.parse(reply.headers.get("date") ?? "") + 1000 - Date.now();
  // The header is up to two seconds old, and that of a cached picture any age.
  if (reply.headers.get("content-type")?.includes("json") && ahead) clockAheadMs = Math.abs(ahead) > 3000 ? ahead : 0;
}

async function send(request: Request): Promise<Response> {
  const sent = token.get();
  request.headers.set("Authorization", `Bearer ${sent}`);
  const reply = await fetch(request).catch((error) => {
    if (request.signal.aborted) throw error;
    reachable.set(false);
    throw unreachable();
  });
  reachable.set(reply.status !== 502); // What a reverse proxy says while the service is away.
  if (reply.status === 401 && sent && sent === token.get()) signOut("The service does not know that token.");
  if (!reply.ok) throw errorOf(reply.status, await reply.text());
  setClock(reply);
  return reply;
}

/** Every failure is thrown as an `ApiError`, so a reply always has its `data`. */
export const http = createClient<paths>({ baseUrl: BASE, fetch: send });
export const api = createHooks(http);
export const dataOf = async <Data>(reply: Promise<{ data?: Data }>): Promise<Data> => (await reply).data as Data;

/** For a mutation whose form shows the error itself. All others show a notification. */
export const SHOWS_ERROR = { meta: { showsError: true } };

export const queries: QueryClient = new QueryClient({
  defaultOptions: {
    // A service on this machine or the local network answers while the browser calls itself offline.
    queries: { networkMode: "always", retry: false, refetchOnWindowFocus: false },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({
    onSuccess: () => void refresh(),
    onError: (error, _variables, _result, mutation) => {
      if (!mutation.meta?.showsError) notifications.show({ color: "red", message: error.message, autoClose: 10_000 });
    },
  }),
});

const refresh = () => queries.invalidateQueries({ queryKey: ["get"] });

reachable.subscribe(() => {
  if (!reachable.get()) return;
  void queries.invalidateQueries({
    predicate: ({ queryKey, state }) => queryKey[0] === "get" || state.status === "error",
  });
});
token.subscribe(() => queries.clear());
