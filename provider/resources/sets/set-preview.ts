import { isDeepStrictEqual } from "node:util";
import { orderMembers } from "../../applyset/apply-order";
import { changesBetween } from "../../applyset/changes";
import { replacementTarget } from "../../applyset/deletion-target";
import { findDrift, previewSet, readDropped } from "../../applyset/index";
import { decodeLastApplied } from "../../applyset/last-applied";
import { declaredObject } from "../../applyset/members";
import { removalTarget, type PruneOptions } from "../../applyset/pruner";
import { declaredRef } from "../../applyset/refs";
import { DeletionRefusedError, listing } from "../../applyset/session";
import { ownerOf } from "../../applyset/set-record";
import { refOf } from "../../applyset/statuses";
import { isFailure } from "../../cluster/errors/cluster-error";
import type { Cluster } from "../../cluster/index";
import type { PlanSummary } from "../../contract/events";
import { distinct } from "../../objects/collections";
import { InputError } from "../../objects/input-error";
import { isCustom } from "../../objects/kinds";
import type { Manifest } from "../../objects/manifest";
import { nameOf, refKey, type ObjectRef } from "../../objects/object";
import { fieldManagerOf } from "../../objects/own-marks";
import { capped } from "../../objects/text";
import { updateOptions } from "./owning";
import { assertRetained } from "./adoption";
import type { CallContext, PreviewHints } from "../lifecycle";
import { warnOfLosses } from "./set-losses";
import { declarationIn } from "./set-manifests";
import { connectionChanged, type ObjectsInputs, type ObjectsState } from "../state";
import { planRun } from "../teardown-run";
import { hasUnknown } from "../../policy/validation";
import { withCluster, withNewCluster } from "../../stack/connect";

export const PROTECTED =
  "The set is protected, so it prunes nothing. Declare the objects again, or remove the option protect.";

/** A preview does not sit out a server's outage, as an update would. */
const CONNECT_MS = 10_000;
const PREVIEW_MS = 60_000;

/** What the sets previewed so far change. One process serves a whole preview, and meets a set after those it depends on. */
const update = { changing: [] as Manifest[], changesUnseen: false };
/** The sets whose cluster has not answered in this preview, by URN. */
const unanswered = new Set<string>();

/** The problems that the cluster finds with what an update adds, changes or drops. With no cluster there are none. */
export async function previewObjects(
  news: ObjectsInputs,
  olds: Partial<ObjectsInputs>,
  call: CallContext,
  { followsOthers }: PreviewHints,
): Promise<string[]> {
  const { args, connection, stack, name } = news;
  const isKnown = !hasUnknown([news.manifests, news.secretFields, olds.manifests]);
  if (followsOthers || !isKnown) update.changesUnseen = true;
  if (!isKnown) return [];
  // The record changes with the manifests, and is ahead of these inputs after an update that failed.
  if (news.manifests === olds.manifests && isDeepStrictEqual(news.set, olds.set)) return [];

  const { manifests: all, secretFields = {} } = declarationIn(news);
  const { added, changed, removed } = changesBetween(declarationIn(olds).manifests, all, args.namespace);
  const manifests = [...added.values(), ...Array.from(changed.values(), ({ after }) => after)];
  // In a preview, an earlier set has not yet taken over what this one drops.
  const mayHaveSuccessor = update.changesUnseen || update.changing.length > 0;
  for (const manifest of [...manifests, ...removed.values()]) update.changing.push(manifest);
  try {
    orderMembers(
      all.map((manifest) => declaredObject(manifest, declaredRef(manifest), {})),
      () => {},
    );
  } catch (error) {
    return problemsIn(error);
  }
  if ((manifests.length === 0 && !olds.set) || hasUnknown([args, connection])) return [];

  const ask = async (cluster: Cluster, identity: ObjectsInputs["identity"]): Promise<string[]> => {
    const defaultNamespace = newDefaultNamespace(news, olds) ?? cluster.reader.namespace;
    const record = olds.set ?? {
      name,
      stack,
      fieldManager: fieldManagerOf(stack),
      parent: name,
      inventoryNamespace: "",
    };
    const { problems, warnings, replacements, strangers } = await previewSet(cluster, {
      ...update,
      manifests,
      secretFields,
      defaultNamespace,
      owner: ownerOf(record),
      adopt: args.adopt ?? false,
      ignoreFields: args.ignoreFields,
      mayDelete: pruningOf(news, call).action === "delete",
    });
    const replaced = replacements.map(nameOf).sort();
    if (replaced.length > 0) call.log.warn(["To be deleted and created again:", ...replaced].join("\n  "));
    if (warnings.length > 0) call.log.warn(listing("The cluster as it is now would not accept:", warnings));
    const unretained = args.adopt ? await assertRetained(strangers, stack, call).then(() => [], problemsIn) : [];
    const mayBeCured = problems.length > 0 && manifests.some((manifest) => isCustom(declaredRef(manifest)));
    const advice =
      "If another resource changes a CRD or an admission rule in this update, add it to the set's dependsOn.";
    const found = [...capped(problems), ...(mayBeCured ? [advice] : []), ...unretained];
    // Planning the deletions may run out of time, which must not lose the problems that are known already.
    if (found.length > 0) return found;
    const refused = await previewDeletions(cluster, { ...news, identity }, olds, call, replacements);
    if (!mayHaveSuccessor) return refused;
    for (const refusal of refused) call.log.warn(`Unless another resource takes them over first: ${refusal}`);
    return [];
  };

  return askBriefly(news, olds, call, ask);
}

/** Where the update puts objects that name no namespace. It is undefined if only the kubeconfig says. */
function newDefaultNamespace(
  { args, connection }: ObjectsInputs,
  olds: Partial<Pick<ObjectsInputs, "args" | "connection" | "set">>,
): string | undefined {
  const isUnchanged = olds.args?.namespace === undefined && olds.connection?.namespace === connection.namespace;
  return args.namespace ?? (isUnchanged ? olds.set?.defaultNamespace : connection.namespace);
}

/** What the update may do with the objects that it drops or replaces. */
export function pruningOf(inputs: ObjectsInputs, call: CallContext): PruneOptions {
  const orphans = call.overrides.skip || inputs.args.deletionPolicy === "orphan";
  return { ...updateOptions(inputs, call), action: orphans ? "orphan" : inputs.isProtected ? "refuse" : "delete" };
}

/** Plans the prune and the replacements. It warns of what they lose, and returns what a protected set will refuse. */
async function previewDeletions(
  { reader }: Cluster,
  news: ObjectsInputs,
  olds: Partial<ObjectsInputs>,
  call: CallContext,
  replacements: readonly ObjectRef[],
): Promise<string[]> {
  if (hasUnknown([olds.set, news.isProtected])) return [];
  const keysOf = (inputs: Partial<ObjectsInputs>, home?: string): string[] =>
    declarationIn(inputs).manifests.map((manifest) => refKey(declaredRef(manifest, home)));
  const after = keysOf(news, newDefaultNamespace(news, olds) ?? reader.namespace);
  const record = hasUnknown(news.set) ? olds.set : news.set;
  const dropped = record && (await readDropped(reader, record, keysOf(olds, olds.set?.defaultNamespace), after));
  const plansOf = async (inputs: ObjectsInputs): Promise<PlanSummary[]> => {
    const pruning = pruningOf(inputs, call);
    const prunes = dropped && Object.keys(dropped.entries).length > 0;
    const targets = distinct([
      replacements.length > 0 ? replacementTarget(replacements, pruning) : undefined,
      prunes ? await removalTarget(reader, dropped, pruning) : undefined,
    ]);
    return Promise.all(targets.map((target) => planRun(reader, call, { state: inputs, target })));
  };
  try {
    await warnOfLosses(news, call, plansOf);
    return [];
  } catch (error) {
    if (error instanceof DeletionRefusedError) return [`${error.message}\n${PROTECTED}`];
    throw error;
  }
}

/** An update that applies anything also restores the set's other objects, so its preview names them without a refresh. */
export async function previewDrift(olds: ObjectsState, news: ObjectsInputs, call: CallContext): Promise<string[]> {
  // The record's plan is unknown only in the preview of a change.
  if (!hasUnknown(news.set) || hasUnknown([news.manifests, news.secretFields, news.args, news.connection])) return [];
  if (connectionChanged(olds.connection, news.connection)) return [];
  const home = newDefaultNamespace(news, olds);
  const declared = new Set(declarationIn(news).manifests.map((manifest) => refKey(declaredRef(manifest, home))));
  const staying = olds.resources
    .map(refOf)
    .filter((ref) => declared.has(refKey({ ...ref, namespace: ref.namespace ?? home })));
  const options = {
    last: decodeLastApplied(olds.lastApplied),
    ignoreFields: news.args.ignoreFields,
    restoresJobs: false,
  };
  return askBriefly(
    news,
    olds,
    call,
    async ({ reader }) => (await findDrift(reader, olds.set, staying.map(refKey), options)).restore,
  );
}

/** Whatever goes wrong, it gives no lines and fails nothing. */
async function askBriefly(
  { connection, logUrn }: ObjectsInputs,
  olds: Partial<Pick<ObjectsInputs, "connection" | "identity">>,
  call: CallContext,
  ask: (cluster: Cluster, identity: ObjectsInputs["identity"]) => Promise<string[]>,
): Promise<string[]> {
  if (unanswered.has(logUrn)) return [];
  const impatience = new AbortController();
  const connecting = setTimeout(() => impatience.abort(), CONNECT_MS);
  const brief = { ...call, signal: AbortSignal.any([call.signal, impatience.signal, AbortSignal.timeout(PREVIEW_MS)]) };
  const identity = olds.connection && !connectionChanged(olds.connection, connection) ? olds.identity : undefined;
  const work: typeof ask = (...opened): Promise<string[]> => {
    clearTimeout(connecting);
    return ask(...opened);
  };
  try {
    return await (identity
      ? withCluster({ connection, identity }, brief, (cluster) => work(cluster, identity))
      : withNewCluster(connection, brief, work));
  } catch (error) {
    unanswered.add(logUrn);
    const isLate = isFailure(error, "aborted");
    call.log.info(
      `Not checked against the cluster: ${isLate ? "it did not answer in time" : (error as Error).message}`,
    );
    return [];
  } finally {
    clearTimeout(connecting);
  }
}

function problemsIn(error: unknown): string[] {
  if (error instanceof InputError) return [...error.problems];
  throw error;
}
