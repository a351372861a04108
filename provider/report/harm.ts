// What an update would do to live objects, and the ways on.
import type { Casualty, Harm } from "../contract/forecast";
import { kindKey, nameOf } from "../objects/object";
import { keptLines, section } from "./outside";
import { plain } from "./plain-text";
import { shellCommand } from "./shell";
import { capped, groupsOf, indented, paragraphs } from "./words";

const MAX_OBJECTS = 20;
const MAX_COMMANDS = 5;

export interface WaysOn {
  /** What makes the command talk to the same cluster. */
  connectionFlags: readonly string[];
  /** The update again, with this check reduced to a warning. */
  goAhead: string;
}

export function renderRefusedUpdate(harm: Harm, { connectionFlags, goAhead }: WaysOn): string {
  const objects = [...harm.destroyed, ...harm.stranded].map(({ object }) => object);
  const deletes = groupsOf(objects, ({ namespace = "" }) => namespace).map((like) =>
    shellCommand([
      ...["npx", "k8s-teardown", "delete"],
      ...like.slice(0, MAX_OBJECTS).map((object) => `${kindKey(object).toLowerCase()}/${object.name}`),
      ...(like[0].namespace === undefined ? [] : ["-n", like[0].namespace]),
      ...connectionFlags,
    ]),
  );
  const outcome = [
    ...(harm.destroyed.length > 0 ? ["destroys what goes with a CRD or a namespace"] : []),
    ...(harm.stranded.length > 0 ? ["leaves the objects with no controller to clean up after them"] : []),
  ];
  return paragraphs([
    ["Refused this update, before Pulumi removes anything."],
    ...provenParagraphs(harm),
    [
      "To keep these objects working, put back what the program no longer declares.",
      "To delete them while their controller still runs, do this first. If the program declares them, remove them in an update of their own:",
      ...indented(capped(deletes, MAX_COMMANDS)),
      `To go ahead all the same, which ${outcome.join(", and ")}:`,
      ...indented([goAhead]),
    ],
  ]);
}

/** Each is a warning of its own. */
export function harmWarnings(harm: Harm, { isRefused }: { isRefused: boolean }): string[] {
  const blocks = [
    ...(isRefused ? [] : provenParagraphs(harm)),
    section("This update may strand or destroy these objects:", linesOf(harm.suspected)),
    keptLines("This update leaves these behind, with their disks:", harm.kept),
  ];
  return blocks.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
}

export function upgradeWarning(release: string, atRisk: readonly Casualty[]): string {
  const heading =
    `Release ${release} changes, and Helm applies that before this guard can check it. ` +
    "If the new chart lacks the CRD, these objects are destroyed:";
  return section(plain(heading), linesOf(atRisk)).join("\n");
}

function provenParagraphs({ destroyed, stranded }: Harm): string[][] {
  return [
    section("This update destroys these live objects:", linesOf(destroyed)),
    section("This update removes the controller that must clean up after these live objects:", linesOf(stranded)),
  ];
}

function linesOf(casualties: readonly Casualty[]): string[] {
  return capped(
    casualties.map(({ object, reason }) => plain(`${nameOf(object)} ${reason}`)),
    MAX_OBJECTS,
  );
}
