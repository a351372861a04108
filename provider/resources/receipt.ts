import { randomUUID } from "node:crypto";
import { accessSync, constants, lstatSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import type { Outcome, TeardownEvent } from "../contract/events";
import { InputError } from "../objects/input-error";
import { replaceFile } from "../objects/replace-file";
import { codeOf, messageOf } from "../objects/unknown-values";
import { renderJson } from "../report/json";
import { receiptEntryFields, type ReceiptEntry } from "../report/receipt";

/** Keeps one entry of the receipt up to date. Without a path it writes nothing. */
export class Receipt {
  private entry?: ReceiptEntry;
  /** The unfinished entry of an earlier run, which this one adds to. */
  private resumed?: Stored;
  private lastNews = "";

  constructor(
    private readonly file: { path: string | undefined; run: string },
    private readonly subject: Pick<ReceiptEntry, "name" | "type" | "urn">,
    /** Told of a failure to write after the start, which must not stop a delete or turn it into a failed one. */
    private readonly onFailure: (message: string) => void,
  ) {}

  /** It throws if the receipt cannot be written, so call it before the first write to the cluster. */
  start(cluster?: string): void {
    this.entry ??= { ...this.subject, startedAt: new Date(), result: "started", outcomes: [], warnings: [] };
    this.entry.cluster = cluster;
    this.write();
  }

  /** The file is written whenever it would say more, because a killed process writes nothing at its end. */
  observe(event: TeardownEvent): void {
    const { entry } = this;
    if (entry === undefined) return;
    if (event.type === "warning") entry.warnings.push(event.notice.text);
    if (event.type === "planned") {
      const { deleted: planned, hooks = [], refusals, kept } = event.plan;
      // The first write follows at once, and the process may be killed before it hears the answer.
      const written = refusals.length === 0 ? planned.length + hooks.length : 0;
      entry.running = { gone: [], planned, written, kept, remaining: event.plan };
    }
    const { running } = entry;
    if (running && event.type === "deleted") running.written ||= 1;
    if (running && event.type === "gone") running.gone.push(event.object);
    if (running && event.type === "progress")
      Object.assign(running, { losses: event.losses, remaining: event.remaining });
    if (event.type === "finished") {
      entry.outcomes.push(event.outcome);
      entry.running = undefined;
    }
    // A progress event follows the objects that one read has found gone.
    if (event.type !== "gone" && newsIn(entry) !== this.lastNews) this.tryToWrite();
  }

  /** The component leaves the stack's state, and the cluster has not been looked at. */
  forget(): void {
    if (this.entry) this.entry.result = "forgotten";
  }

  /** Ends the entry, if one was started, with the way in which the work ends. */
  async around<T>(work: () => Promise<T>): Promise<T> {
    const reached = (): Outcome["result"] => this.entry?.outcomes.at(-1)?.result ?? "done";
    try {
      const value = await work();
      this.end({ result: this.entry?.result === "forgotten" ? "forgotten" : reached() });
      return value;
    } catch (error) {
      // Later paragraphs have commands, which would be out of date when the receipt is read.
      const [message] = messageOf(error).split("\n\n");
      this.end({ result: reached() === "done" ? "failed" : reached(), error: message });
      throw error;
    }
  }

  private end(ending: Pick<ReceiptEntry, "result" | "error">): void {
    if (!this.entry) return;
    Object.assign(this.entry, ending);
    this.tryToWrite();
  }

  private tryToWrite(): void {
    try {
      this.write();
    } catch (error) {
      this.onFailure((error as Error).message);
    }
  }

  /** The file is read back each time, because several processes may serve one run. */
  private write(): void {
    const { path, run } = this.file;
    const { entry } = this;
    if (path === undefined || entry === undefined) return;
    this.lastNews = newsIn(entry);
    const own = stored.parse({ ...receiptEntryFields(entry), run });
    const entries = entriesOf(path, run).filter(({ urn, startedAt }) => urn !== own.urn || startedAt !== own.startedAt);
    this.resumed ??= entries.find((earlier) => earlier.run !== run && isResumedBy(earlier, own));
    const others = entries.filter((other) => other !== this.resumed);
    const components = [...others, this.resumed ? added(this.resumed, own) : own];
    try {
      save(path, `${renderJson("Receipt", { run, components })}\n`);
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException;
      const why = code === "ENOENT" ? "its folder does not exist" : code === "EISDIR" ? "that is a folder" : code;
      throw new InputError([`The receipt cannot be written to ${resolve(path)}: ${why}.`], { cause });
    }
  }
}

/** A kill in the middle of a write must not lose what the file said before. */
function save(path: string, text: string): void {
  try {
    accessSync(path, constants.W_OK);
    if (lstatSync(path).isFile()) return replaceFile(path, text, `${path}.${randomUUID()}`);
  } catch (error) {
    // The file may be new, mounted into a container, or in a read-only folder. On a full disk it must stay as it is.
    if (codeOf(error) === "ENOSPC") throw error;
  }
  writeFileSync(path, text);
}

/** It changes when the entry has something new to say, and is quick to work out. */
function newsIn({ running, warnings, outcomes }: ReceiptEntry): string {
  const { written, gone, remaining } = running ?? {};
  const counts = [remaining?.disks.length, remaining?.balancers.length, warnings.length, outcomes.length];
  return [written, gone?.length, ...counts].join();
}

const list = z.array(z.unknown()).default([]);

/** An entry as the file has it. Release 0.2.0 wrote no `run` in it. */
const stored = z.looseObject({
  name: z.string(),
  type: z.string(),
  urn: z.string().optional(),
  cluster: z.string().optional(),
  startedAt: z.string(),
  run: z.string().optional(),
  result: z.string(),
  changed: z.boolean(),
  seconds: z.number(),
  ...{ gone: list, disks: list, balancers: list, outside: list, left: list, warnings: list },
});

type Stored = z.infer<typeof stored>;

const hasEnded = ({ result }: Stored): boolean => result === "done" || result === "forgotten";

/**
 * The entries to keep. A receipt whose run finished is replaced by the next run. One that did not is the only record of
 * what that run destroyed, so its entries stay, unless they changed nothing.
 */
function entriesOf(path: string, run: string): Stored[] {
  try {
    // To read a terminal or a pipe would block.
    const text = statSync(path).isFile() ? readFileSync(path, "utf8") : "";
    const earlier = z.object({ run: z.string(), components: z.array(stored) }).parse(JSON.parse(text));
    const entries = earlier.components.map((entry) => ({ ...entry, run: entry.run ?? earlier.run }));
    if (earlier.run === run) return entries;
    return entries.every(hasEnded) ? [] : entries.filter(({ changed }) => changed);
  } catch {
    return [];
  }
}

function isResumedBy(earlier: Stored, later: Stored): boolean {
  return (
    !hasEnded(earlier) && (["name", "type", "urn", "cluster"] as const).every((key) => earlier[key] === later[key])
  );
}

/** What both runs have done, with the later one's result. */
function added(earlier: Stored, later: Stored): Stored {
  const lists = (["gone", "disks", "balancers", "outside"] as const).map((key) => [
    key,
    [...earlier[key], ...later[key]],
  ]);
  // A run that ends before its plan has learnt nothing of what is left.
  const knowsNothing = !hasEnded(later) && later.left.length === 0;
  return {
    ...later,
    ...(Object.fromEntries(lists) as Partial<Stored>),
    ...(knowsNothing && { left: earlier.left, remaining: earlier.remaining, kept: earlier.kept }),
    changed: true,
    seconds: earlier.seconds + later.seconds,
    warnings: [...new Set([...earlier.warnings, ...later.warnings])],
  };
}
