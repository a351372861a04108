import type { Reader } from "../../cluster/cluster";
import type { ClusterError } from "../../cluster/cluster-error";
import type { CauseCode, Finding, Link } from "../../contract/events";
import { elapsed } from "../../contract/policy-text";
import { distinct } from "../../objects/collections";
import { nameOf, toRef, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import type { Evidence, Group } from "./blocker";
import { EvidenceReader, NO_EVIDENCE } from "./evidence";
import { walk, type BlockerPath, type PathStep } from "./walk";

/** Causes beyond this many are judged from the scan alone. */
const MAX_ENRICHED = 20;

/** What must be cured first comes first, and what time alone may cure comes last. */
const FIRST: readonly CauseCode[] = ["stranded", "webhook-down", "api-service-down"];
const LAST: readonly CauseCode[] = ["controller-unseen", "controller-slow", "pod-stopping", "in-progress"];

/**
 * Why these objects, which should be gone, are not: one finding for each root cause, the most telling first.
 * `failures` holds our own writes that failed, by UID.
 */
export async function diagnose(
  reader: Reader,
  world: World,
  objects: readonly LiveObject[],
  failures: ReadonlyMap<string, ClusterError> = new Map(),
): Promise<Finding[]> {
  const now = reader.now();
  const current = distinct(objects.map((object) => world.byUid(object.uid) ?? object));
  const blockerPaths = walk({ world, now, failures }, current)
    .map((blockerPath) => ({ blockerPath, finding: findingOf(blockerPath, NO_EVIDENCE, now) }))
    .sort(byUrgency);
  const evidence = new EvidenceReader(reader, world);
  const judged = await Promise.all(
    blockerPaths.map(async ({ blockerPath, finding }, index) => {
      if (index >= MAX_ENRICHED) return { blockerPath, finding };
      return { blockerPath, finding: findingOf(blockerPath, await evidence.about(endsOf(blockerPath)[0]), now) };
    }),
  );
  // Beside a real obstacle, what is merely queued behind it is noise.
  const blocked = new Set(
    judged.flatMap(({ blockerPath, finding }) => (finding.code === "in-progress" ? [] : blockerPath.tops)),
  );
  return judged
    .filter(
      ({ blockerPath, finding }) => finding.code !== "in-progress" || blockerPath.tops.some((top) => !blocked.has(top)),
    )
    .sort(byUrgency)
    .map(({ finding }) => finding);
}

function byUrgency({ finding: a }: { finding: Finding }, { finding: b }: { finding: Finding }): number {
  const rank = ({ code }: Finding): number =>
    FIRST.includes(code) ? FIRST.indexOf(code) - FIRST.length : LAST.indexOf(code) + 1;
  return rank(a) - rank(b) || b.objects.length - a.objects.length;
}

function endsOf({ levels }: BlockerPath): Group {
  return levels.at(-1)?.map(({ object }) => object) as unknown as Group;
}

function findingOf(blockerPath: BlockerPath, evidence: Evidence, now: number): Finding {
  const objects = endsOf(blockerPath);
  const { code, cause, certainty = "evidence", notes = [], advice } = blockerPath.root.judge(objects, evidence);
  const shown = new Set(blockerPath.levels[0]?.map(({ object }) => object));
  const unshown = blockerPath.tops.filter((top) => !shown.has(top)).map(nameOf);
  return {
    chain: blockerPath.levels.map(([lead, ...others]): Link => {
      return { subject: toRef(lead.object), others: others.length, text: textOf(lead, now) };
    }),
    objects: objects.map(toRef),
    code,
    cause,
    certainty,
    notes: [...notes, ...evidence.own, ...(unshown.length > 0 ? [`This also holds ${listed(unshown)}.`] : [])],
    advice,
  };
}

/** Only the top of a chain gives its age. */
function textOf({ object: { deletedAt }, text, above }: PathStep, now: number): string {
  const seconds = Math.floor((now - (deletedAt ?? now)) / 1000);
  if (above !== undefined || seconds < 1) return text || "is terminating";
  const age = `has been terminating for ${elapsed(seconds < 600 ? seconds : seconds - (seconds % 60))}`;
  return text === "" ? age : `${age}, and ${text}`;
}
