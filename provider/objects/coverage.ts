/** How much of the cluster a World shows. It only ever grows from one read of a teardown to the next. */
export interface Coverage {
  /** For each kind that was not read throughout the cluster, by its key, the namespaces in which it was. */
  partial: ReadonlyMap<string, ReadonlySet<string>>;
  /** The namespace of each object that this read or an earlier one has shown, by its UID. */
  seen: ReadonlyMap<string, string | undefined>;
}

export const FULL_COVERAGE: Coverage = { partial: new Map(), seen: new Map() };

/**
 * A World throws this instead of answering from what it has not read, so no rule can take an unread kind or namespace
 * for an empty one. Whoever made the World reads what is missing, and asks again.
 */
export class NotRead extends Error {
  override readonly name = "NotRead";

  constructor(
    readonly kindKeys: readonly string[],
    /** Absent for the whole cluster. */
    readonly namespaces?: readonly string[],
  ) {
    super(`${kindKeys.join(", ")} was not read in ${namespaces?.join(", ") ?? "the whole cluster"}`);
  }
}
