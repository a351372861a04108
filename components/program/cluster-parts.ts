// What the program can read of a ClusterGuard's cluster. Unlike an export of the state, that includes secret outputs.
import * as pulumi from "@pulumi/pulumi";
import { isAccessory } from "../../provider/profiles/pulumi-types";
import type { ClusterPart } from "../../provider/stack/cluster-binding";
import { fateBySettings, mayBeClusterPart } from "../../provider/stack/cluster-fate";
import { kubeconfigIn, KUBECONFIG_KEY, mentionsIn } from "../../provider/stack/cluster-outputs";
import { parseUrn } from "../../provider/stack/urn";
import {
  descendantsOf,
  isOutput,
  isRemote,
  lineageOf,
  logicalNameOf,
  peek,
  toOutput,
  typeOf,
  unknownOutput,
  urnOf,
} from "../sdk/internals";
import {
  declaredOptionsOf,
  engineRecordOf,
  isRetainedBy,
  registeredBelow,
  registeredOptionsAt,
} from "../sdk/registrations";

export interface DeclaredPart extends ClusterPart {
  /** Why a destroy would leave it, if it would. */
  staysBecause?: string;
}

/** `registeredWithin` gives the URNs within a component of this program, whose children may still be on their way. */
export async function declaredPartsOf(
  cluster: unknown,
  registeredWithin: (component: pulumi.Resource) => Promise<string[]>,
): Promise<DeclaredPart[]> {
  if (!pulumi.Resource.isInstance(cluster)) return [];
  const own = await urnOf(cluster);
  const within = async (): Promise<string[]> =>
    (isRemote(cluster) ? registeredBelow(own) : await registeredWithin(cluster)).filter((urn) =>
      mayBeClusterPart(parseUrn(urn).type),
    );
  const urns = pulumi.ComponentResource.isInstance(cluster) ? (await within()).sort() : [own];
  const local = new Map(descendantsOf(cluster).map((each) => [`${typeOf(each)}::${logicalNameOf(each)}`, each]));
  const parts = urns.map(async (urn): Promise<DeclaredPart[]> => {
    // The engine has no record of a resource that this update leaves out.
    const record = await engineRecordOf(urn).catch(() => undefined);
    if (!record || (!record.id && urn !== own && !pulumi.runtime.isDryRun())) return [];
    const outputs = record.state ?? {};
    const { type, name } = parseUrn(urn);
    const declared = lineageOf((urn !== own && local.get(`${type}::${name}`)) || cluster).map(declaredOptionsOf);
    const settings = {
      retainOnDelete: isRetainedBy([registeredOptionsAt(urn), ...declared]),
      external: !!declared[0]?.id,
    };
    const fate = fateBySettings({ urn, type, outputs, ...settings });
    const staysBecause = fate?.is === "stays" && !isAccessory({ type, inputs: outputs }) ? fate.reason : undefined;
    return [{ urn, id: record.id ?? "", mentions: mentionsIn(outputs), staysBecause }];
  });
  return (await Promise.all(parts)).flat();
}

/** The parts that give an API server's address as their own, or else all. */
export function likelyClusters<Part extends ClusterPart>(parts: readonly Part[]): readonly Part[] {
  const withEndpoint = parts.filter(({ mentions }) => mentions.endpoints.length > 0);
  return withEndpoint.length > 0 ? withEndpoint : parts;
}

/**
 * The parts' ids, as an input that depends on the cluster alone. Before Pulumi deletes a resource ahead of its
 * replacement, it asks only those with such an input whether they must go first.
 */
export function partIdsOf(parts: readonly ClusterPart[]): pulumi.Output<unknown> {
  const likely = likelyClusters(parts);
  // To depend on all parts of a component would replace the guard along with any of them.
  const sources = likely.length === 1 || likely !== parts ? likely : [];
  const urns = sources.map(({ urn }) => new pulumi.DependencyResource(urn).urn);
  return pulumi.all(urns).apply(() => parts.map(({ urn, id }) => ({ urn, id })));
}

/** The kubeconfig among the cluster's outputs, if it has one. A preview may not know yet. */
export async function kubeconfigOf(given: unknown): Promise<pulumi.Input<string> | undefined> {
  const later = toOutput(given);
  if (!(await peek(later).isKnown)) return later.apply(String);
  const cluster = await peek(later).promise();
  if (!pulumi.Resource.isInstance(cluster)) return undefined;
  const fields = Object.entries(cluster).filter(([key, value]) => KUBECONFIG_KEY.test(key) && isOutput(value));
  const declared = toOutput(Object.fromEntries(fields)).apply((outputs) =>
    kubeconfigIn(outputs as Record<string, unknown>),
  );
  if (!(await peek(declared).isKnown) || (await peek(declared).promise())) return declared.apply(String);

  // The plugin knows a resource only by its URN, and a class need not declare all of its outputs.
  const record = await engineRecordOf(await urnOf(cluster)).catch(() => undefined);
  const text = kubeconfigIn(record?.state ?? {});
  if (text !== undefined) return cluster.urn.apply(() => text);
  return pulumi.runtime.isDryRun() ? unknownOutput() : undefined;
}
