import type { Bench, Measurement } from "./bench";

export type Target = { what: string; value: number; relation: "<=" | "<" | ">="; limit: number; met: boolean };
export type RowResult = { measurements: Measurement[]; targets: Target[] };
export type Rows = Record<string, RowResult>;
/** `earlier` holds the rows that this run has finished. */
export type Row = (bench: Bench, earlier: Rows) => Promise<RowResult>;

/** None if the value was not measured. */
export function target(what: string, value: number | undefined, relation: Target["relation"], limit: number): Target[] {
  if (value === undefined) return [];
  const met = { "<=": value <= limit, "<": value < limit, ">=": value >= limit }[relation];
  return [{ what, value, relation, limit, met }];
}
