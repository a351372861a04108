// What an update would do to live objects, and the ways on.
import type { Effects, Kept } from "../contract/events";
import type { Casualty, Harm } from "../contract/removal";
import { kindKey, nameOf, type ObjectRef } from "../objects/object";
import { capped } from "../objects/text";
import { keptLines, section } from "./outside";
import { plain } from "./plain-text";
import { shellCommand } from "./shell";
import { effectLines, NAMES } from "./ways-on";
import { indented, paragraphs } from "./words";

const MAX_OBJECTS = 20;

/** For each harm, what stands above its objects, and what going ahead does. */
const WORDS: Record<Harm, { heading: string; outcome?: string }> = {
  data: { heading: "This update destroys this data:", outcome: "destroys that data" },
  marked: {
    heading: "This update deletes these objects, which are marked to be kept:",
    outcome: "deletes what is marked to be kept",
  },
  destroyed: { heading: "This update destroys these live objects:", outcome: "destroys those objects" },
  stranded: {
    heading: "This update removes the controller that must clean up after these live objects:",
    outcome: "leaves the objects with no controller to clean up after them",
  },
  unreadable: {
    heading: "This update removes these objects, and what follows from that cannot be checked:",
    outcome: "may destroy data and leave objects with no controller",
  },
  suspected: { heading: "This update may strand or destroy these objects:" },
};

interface WaysOn {
  /** Objects of one namespace each. `effects` are set if their deletion would go through with no further consent. */
  deletions: readonly { objects: readonly ObjectRef[]; effects?: Effects }[];
  /** What makes a command talk to the same cluster. */
  connectionFlags: readonly string[];
  /** The update again, with consent to these harms. */
  goAhead: string;
  /** The resources whose replacement has been made already. */
  replaced: readonly string[];
}

export function renderRefusedUpdate(casualties: readonly Casualty[], waysOn: WaysOn): string {
  const { deletions, connectionFlags, goAhead, replaced } = waysOn;
  const commands = (isPlain: boolean): string[] =>
    deletions
      .filter(({ effects }) => (effects !== undefined) === isPlain)
      .flatMap(({ objects, effects }) => [
        ...(effects ? effectLines(effects, NAMES.usual) : []),
        shellCommand([
          ...["npx", "k8s-teardown", isPlain ? "delete" : "plan"],
          ...objects.map((object) => `${kindKey(object).toLowerCase()}/${object.name}`),
          ...(objects[0]?.namespace === undefined ? [] : ["-n", objects[0].namespace]),
          ...connectionFlags,
        ]),
      ]);
  const harms = harmsIn(casualties);
  return paragraphs([
    ["Refused this update, before Pulumi removes anything."],
    ...sectionsOf(casualties),
    [
      ...(harms.includes("unreadable")
        ? ["Repair the failed read or grant that right, and run the update again."]
        : []),
      "To lose nothing, put back what the program has dropped or changed.",
      ...section(
        "These have been replaced already, and every update will try to delete their old objects. To keep those, run " +
          '`pulumi state edit` and remove the entries that have "delete": true:',
        capped(replaced.map(plain), MAX_OBJECTS),
      ),
      ...section(
        "To delete the objects while their controller still runs, do this first. If the program declares them, remove them in an update of their own:",
        commands(true),
      ),
      ...section("To see what it takes to delete them first:", commands(false)),
      `To go ahead all the same, which ${harms.flatMap((harm) => WORDS[harm].outcome ?? []).join(", and ")}:`,
      ...indented([goAhead]),
    ],
  ]);
}

export function renderUncheckedUpdate(reason: string, goAhead: string): string {
  return paragraphs([
    ["Refused this update, because it removes or replaces Kubernetes resources and that could not be checked."],
    [reason],
    [
      "Repair that, and run the update again.",
      `To go ahead unchecked, which ${WORDS.unreadable.outcome}:`,
      ...indented([goAhead]),
    ],
  ]);
}

/** Each is a warning of its own. */
export function harmWarnings(casualties: readonly Casualty[], kept: readonly Kept[]): string[] {
  const blocks = [...sectionsOf(casualties), keptLines("This update leaves these behind, with their disks:", kept)];
  return blocks.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
}

export function upgradeWarning(release: string, atRisk: readonly Casualty[]): string {
  const heading =
    `Release ${release} changes, and Helm applies that before this guard can check it. ` +
    "If the new chart lacks the CRD, these objects are destroyed:";
  return section(plain(heading), linesOf(atRisk)).join("\n");
}

function harmsIn(casualties: readonly Casualty[]): Harm[] {
  return (Object.keys(WORDS) as Harm[]).filter((harm) => casualties.some((casualty) => casualty.harm === harm));
}

function sectionsOf(casualties: readonly Casualty[]): string[][] {
  return harmsIn(casualties).map((harm) =>
    section(WORDS[harm].heading, linesOf(casualties.filter((casualty) => casualty.harm === harm))),
  );
}

function linesOf(casualties: readonly Casualty[]): string[] {
  return capped(
    casualties.map(({ object, reason }) => plain(`${nameOf(object)} ${reason}`)),
    MAX_OBJECTS,
  );
}
