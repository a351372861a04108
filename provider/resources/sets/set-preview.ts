import { orderMembers } from "../../applyset/apply-order";
import { changesBetween } from "../../applyset/changes";
import { findDrift, previewSet } from "../../applyset/index";
import { decodeLastApplied } from "../../applyset/last-applied";
import { declaredObject } from "../../applyset/members";
import { fieldManagerOf, PART_OF } from "../../objects/own-marks";
import type { PruneOptions } from "../../applyset/pruner";
import { declaredRef } from "../../applyset/refs";
import { listing } from "../../applyset/session";
import { idsOf, ownerOf } from "../../applyset/set-record";
import { refOf } from "../../applyset/statuses";
import { isFailure } from "../../cluster/errors/cluster-error";
import type { Cluster } from "../../cluster/index";
import { InputError } from "../../objects/input-error";
import { isCustom } from "../../objects/kinds";
import type { Manifest } from "../../objects/manifest";
import { KindTable } from "../../objects/kind-table";
import { nameOf, refKey, type ObjectRef } from "../../objects/object";
import { capped } from "../../objects/text";
import { policyOf } from "../../policy/policy";
import { planTeardown } from "../../teardown/index";
import { updateDeletesData } from "./owning";
import { assertRetained } from "./adoption";
import type { CallContext, PreviewHints } from "../lifecycle";
import { declarationIn } from "./set-manifests";
import { connectionChanged, type ObjectsInputs, type ObjectsState } from "../state";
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

/** The problems that the cluster finds with what an update adds or changes. With no cluster there are none. */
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
  const refused = await previewPrune(news, olds, call);
  if (refused.length > 0 || news.manifests === olds.manifests) return refused;

  const { manifests: all, secretFields = {} } = declarationIn(news);
  const { added, changed, removed } = changesBetween(declarationIn(olds).manifests, all, args.namespace);
  const manifests = [...added.values(), ...Array.from(changed.values(), ({ after }) => after)];
  for (const manifest of [...manifests, ...removed.values()]) update.changing.push(manifest);
  try {
    orderMembers(
      all.map((manifest) => declaredObject(manifest, declaredRef(manifest), {})),
      () => {},
    );
  } catch (error) {
    return problemsIn(error);
  }
  if (manifests.length === 0 || hasUnknown([args, connection])) return [];

  const ask = async (cluster: Cluster): Promise<string[]> => {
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
      mayDelete: pruneActionOf(news, call) === "delete",
    });
    if (replacements.length > 0) call.log.warn(["To be deleted and created again:", ...replacements].join("\n  "));
    if (warnings.length > 0) call.log.warn(listing("The cluster as it is now would not accept:", warnings));
    const unretained = args.adopt ? await assertRetained(strangers, stack, call).then(() => [], problemsIn) : [];
    const mayBeCured = problems.length > 0 && manifests.some((manifest) => isCustom(declaredRef(manifest)));
    const advice =
      "If another resource changes a CRD or an admission rule in this update, add it to the set's dependsOn.";
    return [...capped(problems), ...(mayBeCured ? [advice] : []), ...unretained];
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

export function pruneActionOf({ args, isProtected }: ObjectsInputs, call: CallContext): PruneOptions["action"] {
  if (call.overrides.skip || args.deletionPolicy === "orphan") return "orphan";
  return isProtected ? "refuse" : "delete";
}

/** Plans the prune. It warns of the data that is at stake, and returns what a protected set will refuse. */
async function previewPrune(news: ObjectsInputs, olds: Partial<ObjectsInputs>, call: CallContext): Promise<string[]> {
  const { args, connection } = news;
  const { set } = olds;
  if (!set || !olds.connection || hasUnknown([args, connection, set, news.isProtected])) return [];
  const home = newDefaultNamespace(news, olds);
  const declared = declarationIn(news).manifests.map((manifest) => declaredRef(manifest, home));
  const before = declarationIn(olds).manifests.map((manifest) => declaredRef(manifest, set.defaultNamespace));
  const droppedOf = (keyOf: (ref: ObjectRef) => string): ObjectRef[] => {
    const staying = new Set(declared.map(keyOf));
    return before.filter((ref) => !staying.has(keyOf(ref)));
  };
  const action = pruneActionOf(news, call);
  if (action === "orphan" || droppedOf(refKey).length === 0) return [];

  return askBriefly(news, olds, call, async ({ reader }) => {
    const kinds = new KindTable(await reader.discover());
    const objects = droppedOf((ref) => refKey(kinds.scoped(ref)));
    const target = { objects, labelled: { key: PART_OF, values: idsOf(set) }, abandonKept: true };
    const { stages, refusals, disks } = await planTeardown(reader, {
      target,
      policy: policyOf(news, call.overrides, false),
    });
    const going = stages.flat().map(({ object }) => nameOf(object));
    if (action === "refuse") return going.length > 0 ? [`${listing("Refused to delete:", going)}\n${PROTECTED}`] : [];

    const handles = new Map(disks.map(({ object, claim = object, handle = object.name }) => [refKey(claim), handle]));
    const data = refusals
      .flatMap(({ code, objects }) => (code === "data" ? objects : []))
      .map((ref) => nameOf(ref) + (handles.has(refKey(ref)) ? `, on disk ${handles.get(refKey(ref))}` : ""));
    const heading = updateDeletesData(args, call)
      ? "Unless another set takes them over first, this update destroys the data of:"
      : 'Unless another set takes these over first, this update will be refused. Set volumes: "keep" to leave their data, or "delete" to destroy it:';
    if (data.length > 0) call.log.warn([heading, ...data].join("\n  "));
    return [];
  });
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
  ask: (cluster: Cluster) => Promise<string[]>,
): Promise<string[]> {
  if (unanswered.has(logUrn)) return [];
  const impatience = new AbortController();
  const connecting = setTimeout(() => impatience.abort(), CONNECT_MS);
  const brief = { ...call, signal: AbortSignal.any([call.signal, impatience.signal, AbortSignal.timeout(PREVIEW_MS)]) };
  const identity = olds.connection && !connectionChanged(olds.connection, connection) ? olds.identity : undefined;
  const work = (cluster: Cluster): Promise<string[]> => {
    clearTimeout(connecting);
    return ask(cluster);
  };
  try {
    return await (identity
      ? withCluster({ connection, identity }, brief, work)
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
