import { orderMembers } from "../applyset/apply-order";
import { changesBetween } from "../applyset/changes";
import { previewSet } from "../applyset/index";
import { declaredObject } from "../applyset/members";
import { fieldManagerOf } from "../applyset/owner";
import { declaredRef } from "../applyset/refs";
import { abridge, listing } from "../applyset/session";
import { ownerOf } from "../applyset/set-record";
import { ClusterError, type Cluster } from "../cluster/index";
import { InputError } from "../objects/input-error";
import { isCustom } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import { assertRetained } from "./adoption";
import { withCluster, withNewCluster } from "./cluster-access";
import type { CallContext, PreviewHints } from "./lifecycle";
import { declarationIn } from "./set-manifests";
import { connectionChanged, type ObjectsInputs } from "./state";
import { hasUnknown } from "./validation";

/** A preview does not sit out a server's outage, as an update would. */
const CONNECT_MS = 10_000;
const PREVIEW_MS = 60_000;

/** What the sets previewed so far change. One process serves a whole preview, and meets a set after those it depends on. */
const update = { changing: [] as Manifest[], changesUnseen: false };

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
  if (!isKnown || news.manifests === olds.manifests) return [];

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
    clearTimeout(connecting);
    const keepsHome = olds.args?.namespace === undefined && olds.connection?.namespace === connection.namespace;
    const defaultNamespace =
      args.namespace ?? (keepsHome ? olds.set?.defaultNamespace : undefined) ?? cluster.reader.namespace;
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
      mayDelete: args.deletionPolicy !== "orphan" && !call.overrides.skip,
    });
    if (replacements.length > 0) call.log.warn(["To be deleted and created again:", ...replacements].join("\n  "));
    if (warnings.length > 0) call.log.warn(listing("The cluster as it is now would not accept:", warnings));
    const unretained = args.adopt ? await assertRetained(strangers, stack, call).then(() => [], problemsIn) : [];
    const mayBeCured = problems.length > 0 && manifests.some((manifest) => isCustom(declaredRef(manifest)));
    const advice =
      "If another resource changes a CRD or an admission rule in this update, add it to the set's dependsOn.";
    return [...abridge(problems), ...(mayBeCured ? [advice] : []), ...unretained];
  };

  const impatience = new AbortController();
  const connecting = setTimeout(() => impatience.abort(), CONNECT_MS);
  const brief = { ...call, signal: AbortSignal.any([call.signal, impatience.signal, AbortSignal.timeout(PREVIEW_MS)]) };
  const identity = olds.connection && !connectionChanged(olds.connection, connection) ? olds.identity : undefined;
  try {
    return await (identity
      ? withCluster({ connection, identity }, brief, ask)
      : withNewCluster(connection, brief, ask));
  } catch (error) {
    const isLate = error instanceof ClusterError && error.failure === "aborted";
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
