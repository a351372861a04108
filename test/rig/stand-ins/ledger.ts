export type EntryKind =
  "disk" | "attachment" | "staged" | "mount" | "snapshot" | "load-balancer" | "target-group" | "machine" | "external";

/** Something outside the cluster that costs money or blocks others until its controller removes it. */
export type Entry = { kind: EntryKind; owner: string; id: string; about: string };
export type Change = Entry & { action: "add" | "remove"; time: number };

export class Ledger {
  private readonly current = new Map<string, Entry>();
  private readonly changes: Change[] = [];

  add(entry: Entry): void {
    if (this.has(entry)) return;
    this.current.set(keyOf(entry), entry);
    this.changes.push({ ...entry, action: "add", time: Date.now() });
  }

  remove(key: Omit<Entry, "about">): void {
    const entry = this.current.get(keyOf(key));
    if (!entry) return;
    this.current.delete(keyOf(key));
    this.changes.push({ ...entry, action: "remove", time: Date.now() });
  }

  has(key: Omit<Entry, "about">): boolean {
    return this.current.has(keyOf(key));
  }

  entries(owner?: string, kind?: EntryKind): Entry[] {
    return [...this.current.values()].filter(
      (entry) => (!owner || entry.owner === owner) && (!kind || entry.kind === kind),
    );
  }

  history(owner?: string): Change[] {
    return this.changes.filter((change) => !owner || change.owner === owner);
  }

  format(owner?: string): string {
    const lines = this.entries(owner).map(({ kind, owner, about }) => `${kind.padEnd(14)}${about} (${owner})`);
    return lines.sort().join("\n") || "(empty)";
  }
}

function keyOf({ kind, owner, id }: Omit<Entry, "about">): string {
  return `${kind} ${owner} ${id}`;
}
