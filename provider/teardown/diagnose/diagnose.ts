import { isDeepStrictEqual } from "node:util";
import type { ClusterError } from "../../cluster/errors/cluster-error";
import type { CauseCode, Finding, Link } from "../../contract/events";
import { findingOf } from "../../contract/verdict";
import { distinct } from "../../objects/collections";
import { nameOf, toRef, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import type { DiagnosisInput, Evidence, Group } from "./blocker";
import { EvidenceReader, NO_EVIDENCE, type EvidenceSource } from "./evidence";
import { timeSince } from "./reports";
import { upcomingPaths } from "./upcoming";
import { walk, type BlockerPath, type PathStep } from "./walk";

/** In one round, causes beyond this many are judged from the scan alone. */
const MAX_CAUSES_READ = 20;
/** A few like objects may each fail in their own way, so each is read. In a larger group, the first speaks for all. */
const MAX_READ_EACH = 4;
/** A report can name another stuck object, whose own reports are read in the next round. */
const MAX_ROUNDS = 3;

/** Findings are listed by rank: what must be cured before anything else can move is first, and what time may cure is last. */
const RANK: Partial<Record<CauseCode, number>> = {
  stranded: 0,
  "webhook-down": 1,
  "api-service-down": 2,
  "cleanup-job": 4,
  "eviction-blocked": 4,
  "snapshot-pinned": 4,
  "snapshot-orphaned": 4,
  "reference-missing": 4,
  "still-referenced": 4,
  "uninstall-unfinished": 4,
  "controller-unseen": 5,
  "controller-slow": 6,
  "pod-stopping": 7,
  "in-progress": 8,
};
const USUAL_RANK = 3;
const rankOf = ({ code }: Finding): number => RANK[code] ?? USUAL_RANK;

interface Judged {
  path: BlockerPath;
  finding: Finding;
}

/**
 * Says why these objects, which should be gone, are not. There is one finding for each root cause, the most telling first,
 * and then one for each cause that will block the deletion next. `failures` has our own writes that failed, by UID, and
 * `later` the objects that are to be deleted after these.
 */
export async function diagnose(
  reader: EvidenceSource,
  world: World,
  objects: readonly LiveObject[],
  failures: ReadonlyMap<string, ClusterError> = new Map(),
  later: readonly LiveObject[] = [],
): Promise<Finding[]> {
  const evidence = new Map<LiveObject, Evidence>();
  const input = { world, now: reader.now(), failures, evidence };
  const current = distinct(objects.map((object) => world.byUid(object.uid) ?? object));
  const evidenceReader = new EvidenceReader(reader, world);
  let judged = judgePaths(input, walk(input, current));
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const unread = judged.slice(0, MAX_CAUSES_READ).flatMap(({ path }) => groupsToRead(path, evidence));
    const found = await Promise.all(
      unread.map(async (group) => {
        const about = await evidenceReader.about(group[0]);
        for (const object of group) evidence.set(object, about);
        return about;
      }),
    );
    if (found.every((about) => isDeepStrictEqual(about, NO_EVIDENCE))) break;
    judged = judgePaths(input, walk(input, current));
  }
  // Where a real obstacle is known, what merely waits behind it is not worth a finding of its own.
  const blocked = new Set(judged.flatMap(({ path, finding }) => (finding.code === "in-progress" ? [] : path.tops)));
  const present = judged.filter(
    ({ path, finding }) => finding.code !== "in-progress" || path.tops.some((top) => !blocked.has(top)),
  );
  const known = new Set(present.map(({ path }) => path.root.key));
  const upcoming = judgePaths(input, upcomingPaths(input, current, later, known));
  return [...present, ...upcoming].map(({ finding }) => finding);
}

function groupsToRead(path: BlockerPath, evidence: ReadonlyMap<LiveObject, Evidence>): Group[] {
  const [first, ...rest] = endsOf(path).filter((object) => !evidence.has(object));
  if (first === undefined) return [];
  return rest.length < MAX_READ_EACH ? [first, ...rest].map((object) => [object]) : [[first, ...rest]];
}

function judgePaths(input: DiagnosisInput, paths: readonly BlockerPath[]): Judged[] {
  return paths
    .map((path) => ({ path, finding: findingAt(input, path) }))
    .sort(({ finding: a }, { finding: b }) => rankOf(a) - rankOf(b) || b.objects.length - a.objects.length);
}

function endsOf({ levels }: BlockerPath): Group {
  return levels.at(-1)?.map(({ object }) => object) as unknown as Group;
}

function findingAt(input: DiagnosisInput, path: BlockerPath): Finding {
  const objects = endsOf(path);
  const evidence = input.evidence.get(objects[0]) ?? NO_EVIDENCE;
  const verdict = path.root.judge(objects, evidence);
  const { cause, quoted, notes = [] } = verdict;
  const shown = new Set(path.levels[0]?.map(({ object }) => object));
  const unshown = path.tops.filter((top) => !shown.has(top)).map(nameOf);
  const quotes = evidence.reports
    .filter((report) => report !== quoted && !(report.message && cause.endsWith(report.message)))
    .map(({ text }) => text);
  const chain = path.levels.map(([lead, ...others]): Link => {
    return { subject: toRef(lead.object), others: others.length, text: textOf(lead, input.now) };
  });
  const others = unshown.length > 0 ? [`This cause also blocks ${listed(unshown)}.`] : [];
  return findingOf({ ...verdict, notes: [...quotes, ...notes, ...others] }, chain, objects);
}

/** Only the top of a chain gives its age. */
function textOf({ object: { deletedAt }, text, above }: PathStep, now: number): string {
  if (above !== undefined || deletedAt === undefined || now - deletedAt < 1000) return text || "is terminating";
  const age = `has been terminating for ${timeSince(deletedAt, now)}`;
  return text === "" ? age : `${age}, and ${text}`;
}
