/** What a NumberInput holds: text while it is blank or reads "1." or "1.50". */
export type Typed = number | string;

export const orNull = (typed: Typed): number | null => (typed === "" ? null : Number(typed));
