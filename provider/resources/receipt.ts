import { readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import type { Outcome, TeardownEvent } from "../contract/events";
import { InputError } from "../objects/input-error";
import { renderJson } from "../report/json";
import { receiptEntryFields, type ReceiptEntry } from "../report/receipt";

/** Keeps one entry of the receipt up to date. Without a path it writes nothing. */
export class Receipt {
  private entry?: ReceiptEntry;

  constructor(
    private readonly file: { path: string | undefined; run: string },
    private readonly subject: Pick<ReceiptEntry, "name" | "type" | "urn">,
    /** Told of a failure to write the end, which must not turn a finished delete into a failed one. */
    private readonly onFailure: (message: string) => void,
  ) {}

  /** It throws if the receipt cannot be written, so call it before the first write to the cluster. */
  start(cluster?: string): void {
    this.entry ??= { ...this.subject, startedAt: new Date(), result: "started", gone: [], outcomes: [], warnings: [] };
    this.entry.cluster = cluster;
    this.write();
  }

  observe(event: TeardownEvent): void {
    if (event.type === "gone") this.entry?.gone.push(event.object);
    if (event.type === "warning") this.entry?.warnings.push(event.notice.text);
    if (event.type === "finished") this.entry?.outcomes.push(event.outcome);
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
      // Later paragraphs hold commands, which belong to the moment of the failure.
      const [message] = (error instanceof Error ? error.message : String(error)).split("\n\n");
      this.end({ result: reached() === "done" ? "failed" : reached(), error: message });
      throw error;
    }
  }

  private end(ending: Pick<ReceiptEntry, "result" | "error">): void {
    if (!this.entry) return;
    Object.assign(this.entry, ending);
    try {
      this.write();
    } catch (error) {
      this.onFailure((error as Error).message);
    }
  }

  private write(): void {
    const { path, run } = this.file;
    if (path !== undefined && this.entry) writeReceipt(path, run, this.entry);
  }
}

const written = z.object({ run: z.string(), components: z.array(z.record(z.string(), z.unknown())) });

/**
 * Puts the entry into the receipt, in place of its earlier version. The file is read back each time, because several
 * processes may serve one run. The receipt of another run is replaced.
 */
function writeReceipt(path: string, run: string, entry: ReceiptEntry): void {
  const others = entriesOf(path, run).filter(
    ({ urn, startedAt }) => urn !== entry.urn || startedAt !== entry.startedAt.toISOString(),
  );
  try {
    writeFileSync(path, `${renderJson("Receipt", { run, components: [...others, receiptEntryFields(entry)] })}\n`);
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const why = code === "ENOENT" ? "its folder does not exist" : code === "EISDIR" ? "that is a folder" : code;
    throw new InputError([`The receipt cannot be written to ${resolve(path)}: ${why}.`], { cause });
  }
}

function entriesOf(path: string, run: string): z.infer<typeof written>["components"] {
  try {
    // To read a terminal or a pipe would block.
    const earlier = written.parse(statSync(path).isFile() && JSON.parse(readFileSync(path, "utf8")));
    return earlier.run === run ? earlier.components : [];
  } catch {
    return [];
  }
}
