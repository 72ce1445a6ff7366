/** Numbers and times in the user's language and zone. */

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const NOTHING = "–";

type Moment = string | number;

function formatter(options: Intl.DateTimeFormatOptions): (time: Moment) => string {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(new Date(time));
}

export const clock = formatter({ timeStyle: "medium" });
export const minute = formatter({ timeStyle: "short" });
export const day = formatter({ month: "short", day: "numeric" });
export const dayAndMinute = formatter({ month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
export const moment = formatter({ dateStyle: "medium", timeStyle: "medium" });

export const isToday = (time: Moment): boolean => new Date(time).toDateString() === new Date().toDateString();
export const recent = (time: Moment): string => (isToday(time) ? clock(time) : moment(time));

const spans = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const span = (since: Moment, until: Moment): string => spans.formatRange(new Date(since), new Date(until));

const numbers = [0, 1, 2].map((maximumFractionDigits) => new Intl.NumberFormat(undefined, { maximumFractionDigits }));

export function number(value: number | null | undefined, digits: 0 | 1 | 2 = 0): string {
  return value == null ? NOTHING : (numbers[digits]?.format(value) ?? NOTHING);
}

export const amount = (value: number | null | undefined, unit: string, digits: 0 | 1 = 0): string =>
  value == null ? NOTHING : `${number(value, digits)} ${unit}`;

export const plural = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Never rounded to none or all. */
export function percent(share: number): string {
  const shown = share > 0 && share < 1 ? Math.min(Math.max(share, 0.001), 0.999) : share;
  return `${number(100 * shown, shown < 0.1 || shown > 0.99 ? 1 : 0)}%`;
}

export function bytes(count: number | null | undefined): string {
  if (count == null) return NOTHING;
  const power = Math.min(Math.floor(Math.log10(Math.max(Math.abs(count), 1)) / 3), 4);
  return amount(count / 1000 ** power, ["B", "kB", "MB", "GB", "TB"][power] ?? "", 1);
}

export function duration(seconds: number | null | undefined): string {
  if (seconds == null || seconds < 90) return amount(seconds, "s", 1);
  return seconds < 5400 ? amount(seconds / 60, "min") : amount(seconds / 3600, "h", 1);
}

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A source's error without the address that it begins with. */
export const reason = (error: string): string => sentence(error.replace(/^(\w+:\/\/|\/).*?: /, ""));

/** One of the API's own words, such as `three_wheeler`. Names that users gave are shown as they are. */
export const word = (value: string): string => sentence(value.replaceAll("_", " "));

/** As `<input type="datetime-local">` takes it. */
export function toInput(time: Moment | null | undefined, unit: "minute" | "second" = "minute"): string {
  const date = new Date(time ?? Number.NaN);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - 60_000 * date.getTimezoneOffset())
    .toISOString()
    .slice(0, unit === "minute" ? 16 : 19);
}

export const fromInput = (text: string): string | undefined => new Date(text).toJSON() ?? undefined;
