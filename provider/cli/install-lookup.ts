import { attempt } from "../cluster/errors/attempt";
import type { Reader } from "../cluster/cluster";
import { ClusterError } from "../cluster/errors/cluster-error";
import { CONTROLLER_KINDS } from "../contract/target-checks";
import { isKind } from "../objects/bodies";
import { InputError } from "../objects/input-error";
import { KindTable } from "../objects/kind-table";
import type { Manifest } from "../objects/manifest";
import { nameOf, refKey, type ApiKind, type LiveObject, type ObjectRef } from "../objects/object";
import { listed } from "../objects/text";
import { REGISTRATIONS } from "../relations/controllers/install";
import { declared, distinctRefs } from "./lookup";

/** The objects of a controller's install. `namespace` is for manifests that name none. */
export async function lookUpInstall(
  reader: Reader,
  given: { manifests: readonly Manifest[]; addresses: readonly ObjectRef[]; namespace: string },
): Promise<{ install: ObjectRef[]; warnings: string[] }> {
  const discovery = await reader.discover();
  const kinds = new KindTable(discovery);
  const { objects = [] } = declared(discovery, given.manifests, given.namespace).target;
  const install = distinctRefs([...given.addresses, ...objects]);
  const workloads = install.filter((ref) => Object.hasOwn(CONTROLLER_KINDS, ref.kind) && kinds.served(ref));
  const live = await Promise.all(workloads.map((ref) => reader.get(kinds.served(ref) as ApiKind, ref)));
  const missing = workloads.filter((_, index) => live[index] === undefined);
  // A controller that is not found must not pass for one that nothing needs.
  const hasNothingElse = missing.length === workloads.length && !install.some((ref) => isKind(ref, ...REGISTRATIONS));
  const problemsOf = async (ref: ObjectRef): Promise<string[]> => {
    const namesakes = isUnplaced(given.manifests, ref) ? await namesakesOf(reader, kinds, ref) : [];
    const addresses = namesakes.map(({ kind, namespace, name }) => `--controller ${kind}/${namespace}/${name}`);
    if (namesakes.some((one) => given.addresses.some((address) => refKey(address) === refKey(one)))) return [];
    if (namesakes.length > 0)
      return [`${nameOf(ref)} does not exist, and its manifest names no namespace. Add ${addresses.join(" or ")}.`];
    return hasNothingElse || given.addresses.some((address) => refKey(address) === refKey(ref))
      ? [`${nameOf(ref)} does not exist. Name what it served with --api-group, --crd or --finalizer.`]
      : [];
  };
  const problems = (await Promise.all(missing.map(problemsOf))).flat();
  if (problems.length > 0) throw new InputError(problems);
  const unseen = missing.filter((ref) => !given.addresses.some(({ name }) => name === ref.name)).map(nameOf);
  const warning = `Not found, so only the rest of the install shows what the controller serves: ${listed(unseen)}.`;
  return { install, warnings: unseen.length > 0 ? [warning] : [] };
}

/** Many charts leave the namespace out of their manifests, for Helm to fill in. */
function isUnplaced(manifests: readonly Manifest[], ref: ObjectRef): boolean {
  return manifests.some(({ kind, metadata }) => kind === ref.kind && metadata.name === ref.name && !metadata.namespace);
}

async function namesakesOf(reader: Reader, kinds: KindTable, ref: ObjectRef): Promise<readonly LiveObject[]> {
  const listing = await attempt(reader.list(kinds.served(ref) as ApiKind));
  return listing instanceof ClusterError ? [] : listing.objects.filter(({ name }) => name === ref.name);
}
