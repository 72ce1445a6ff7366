import { Signal } from "./signal";

const KEY = "dave.token";

export const token = new Signal(localStorage.getItem(KEY));
/** Why the user must sign in again. */
export const refusal = new Signal<string | null>(null);

export function signIn(given: string): void {
  // A header cannot hold anything else, and fetch would fail as if the service were away.
  if (!/^[ -~]+$/.test(given)) {
    signOut("That is not a token.");
    return;
  }
  localStorage.setItem(KEY, given);
  refusal.set(null);
  token.set(given);
}

export function signOut(why: string | null = null): void {
  localStorage.removeItem(KEY);
  refusal.set(why);
  token.set(null);
}

/** The token in a link such as `dave serve` prints. */
export const tokenIn = (link: string): string | undefined => /#token=(.+)$/.exec(link)?.[1];

/** Such a link signs in, also when pasted into an open tab, and leaves no token in the address bar or for Back. */
export function signInByLinks(): void {
  const adopt = () => {
    const given = tokenIn(location.hash);
    if (!given) return;
    history.replaceState(null, "", "#/");
    signIn(given);
  };
  adopt();
  addEventListener("popstate", adopt);
  addEventListener("storage", () => token.set(localStorage.getItem(KEY)));
}
