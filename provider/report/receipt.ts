// The lasting record of a delete: a message for the log, and an entry of the receipt's JSON.
import { joinedOutcome, type Outcome } from "../contract/events";
import { elapsed } from "../contract/policy-text";
import { refKey, type ObjectRef } from "../objects/object";
import type { Commands } from "./advice";
import { outcomeFields } from "./json";
import { goneLines } from "./outcome";
import { keptLines } from "./outside";
import { plain } from "./plain-text";
import { serverLines } from "./plan";
import { counted } from "./words";

/** What one component, or one run of the command, has done so far. */
export interface ReceiptEntry {
  name: string;
  type: string;
  urn?: string;
  /** The API server's address. */
  cluster?: string;
  startedAt: Date;
  /** `started` stays only if the process was killed. `failed` is an error outside the teardown itself. */
  result: Outcome["result"] | "started" | "forgotten" | "failed";
  /** What the teardown that is running has shown so far. A killed run, or one that loses its connection, has no more. */
  running?: Pick<Outcome, "written" | "losses" | "remaining" | "kept"> & {
    gone: ObjectRef[];
    planned: readonly ObjectRef[];
  };
  /** An update of a set may tear down twice: what it replaces, and what it drops. */
  outcomes: Outcome[];
  warnings: string[];
  error?: string;
}

const NOTHING: Outcome = {
  result: "done",
  gone: [],
  written: 0,
  left: [],
  kept: [],
  stages: [],
  seconds: 0,
  findings: [],
};

/** A command is safe only for the cluster as it was when it was planned, so a receipt has none. */
const NO_COMMANDS: Commands = { rerun: () => undefined };

export function receiptEntryFields({ running, startedAt, ...entry }: ReceiptEntry): object {
  const { name, type, urn, cluster, result, warnings, error } = entry;
  const gone = new Set(running?.gone.map(refKey));
  const left = running?.planned.filter((ref) => !gone.has(refKey(ref))) ?? [];
  const outcomes = [...entry.outcomes, ...(running ? [{ ...NOTHING, ...running, left }] : [])];
  const last = outcomes.at(-1) ?? NOTHING;
  const findings = last.findings.map((finding) => ({ ...finding, advice: [] }));
  const whole = joinedOutcome(outcomes.slice(0, -1), { ...last, findings });
  const fields = outcomeFields(whole, NO_COMMANDS);
  return { name, type, urn, cluster, startedAt: startedAt.toISOString(), ...fields, result, warnings, error };
}

/** What went and what stays, in one message. It is empty if there is nothing to tell. */
export function renderReceipt(outcome: Outcome, title: string, server?: string): string {
  const { result, gone, kept, seconds } = outcome;
  if (gone.length === 0 && (result !== "done" || kept.length === 0)) return "";
  const headline = `${result === "done" ? "Done in" : "Stopped after"} ${elapsed(seconds)} for ${title}`;
  return [
    plain(`${headline}: ${counted(gone.length, "object")} gone.`),
    ...serverLines({ server }),
    ...goneLines(outcome),
    ...keptLines("Still in the cluster:", kept),
  ].join("\n");
}
