// The lasting record of a delete: a message for the log, and an entry of the receipt's JSON.
import type { Outcome } from "../contract/events";
import { nameOf, type ObjectRef } from "../objects/object";
import { listed } from "../objects/text";
import type { Commands } from "./advice";
import { outcomeFields } from "./json";
import { keptLines, lossLines } from "./outside";
import { plain } from "./plain-text";
import { counted, elapsed, groupsOf, indented } from "./words";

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
  /** It is kept apart from the outcomes, since a run that loses its connection has none. */
  gone: ObjectRef[];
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

/** A printed command belongs to the moment of its refusal, so a receipt holds none. */
const NO_COMMANDS: Commands = { rerun: () => undefined };

export function receiptEntryFields({ outcomes, gone, startedAt, ...entry }: ReceiptEntry): object {
  const { name, type, urn, cluster, result, warnings, error } = entry;
  const last = outcomes.at(-1) ?? NOTHING;
  const sum = (of: (outcome: Outcome) => number): number => outcomes.reduce((total, each) => total + of(each), 0);
  const whole = {
    ...last,
    gone,
    written: sum(({ written }) => written) || (outcomes.length === 0 ? gone.length : 0),
    seconds: sum(({ seconds }) => seconds),
    kept: outcomes.flatMap(({ kept }) => kept),
    losses: {
      disks: outcomes.flatMap(({ losses }) => losses?.disks ?? []),
      balancers: outcomes.flatMap(({ losses }) => losses?.balancers ?? []),
    },
    findings: last.findings.map((finding) => ({ ...finding, advice: [] })),
  };
  const fields = outcomeFields(whole, NO_COMMANDS);
  return { name, type, urn, cluster, startedAt: startedAt.toISOString(), ...fields, result, warnings, error };
}

/** What went and what stays, in one message. It is empty if there is nothing to tell. */
export function renderReceipt({ result, gone, losses, kept, seconds }: Outcome, title: string): string {
  if (gone.length === 0 && (result !== "done" || kept.length === 0)) return "";
  const kinds = groupsOf(gone, ({ kind }) => kind).map((like) => plain(listed(like.map(nameOf))));
  const headline = result === "done" ? `Tore down ${title}` : `Tore down a part of ${title}`;
  return [
    plain(`${headline} in ${elapsed(seconds)}: ${counted(gone.length, "object")} gone.`),
    ...indented(kinds),
    ...lossLines(losses),
    ...keptLines("Still in the cluster:", kept),
  ].join("\n");
}
