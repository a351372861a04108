// What each well-known finalizer does. A project is one file in `catalogue/`, and no code names it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** What the object that carries a finalizer stands for. */
export type FinalizerRole =
  /** Nothing outside the cluster is left behind if the finalizer never runs. */
  | "inside"
  /** The finalizer removes something outside the cluster, or can be set to. */
  | "outside"
  /** The finalizer destroys stored data, such as a volume or a backup. */
  | "data"
  /** The object installs or configures a part of the cluster, which cannot work without it. */
  | "cluster"
  /** A controller made the object for a load balancer or a node, and removes it after that. */
  | "follows";

export interface FinalizerRow {
  project: string;
  /** A `*` at either end matches any text. */
  names: readonly string[];
  /** As `Kind.group`, with `*` as in `names`. Without it, the row is true of every kind. */
  kinds?: readonly string[];
  role: FinalizerRole;
  /** What it cleans up, as a noun phrase. This stays behind if the finalizer is removed by force. */
  removes: string;
  /**
   * A plan's summary names such objects, as it does disks. A backup is data. One with the role "outside" may be another
   * cluster's, so a whole cluster's teardown needs `external` for it as well as `volumes`.
   */
  standsFor?: "database" | "backup" | "cluster";
  /** The cloud usually runs its controller, so no pod shows it. Ask `isHosted`, which knows the platforms too. */
  hosted?: boolean;
  /** What to know before its controller is brought back. */
  caution?: string;
  /** A link to the code that handles the finalizer, at a fixed commit. */
  source: string;
}

interface ProjectFile {
  project: string;
  finalizers: Omit<FinalizerRow, "project">[];
}

const FOLDER = join(__dirname, "catalogue");
let rows: FinalizerRow[] | undefined;

/** The files are read at the first question, so a run that meets no finalizer does not pay for them. */
export function catalogue(): readonly FinalizerRow[] {
  rows ??= readdirSync(FOLDER).flatMap((file) => {
    const { project, finalizers } = JSON.parse(readFileSync(join(FOLDER, file), "utf8")) as ProjectFile;
    return finalizers.map((row) => ({ project, ...row }));
  });
  return rows;
}
