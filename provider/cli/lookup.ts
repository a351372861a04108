import type { Discovery, Reader } from "../cluster/cluster";
import { ClusterError } from "../cluster/errors/cluster-error";
import type { Target, TargetRef } from "../contract/request";
import { InputError } from "../objects/input-error";
import { KindTable } from "../objects/kind-table";
import { isCustom } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import type { ApiKind, GroupKind, LiveObject, ObjectRef } from "../objects/object";
import { groupOf, kindKey, nameOf, refKey, resourceName, toRef } from "../objects/object";
import { claimTemplatesOf } from "../relations/storage/claim-templates";
import { isDeleteHook } from "../relations/gitops/hooks";
import { groupsNamed, kindsNamed, similarKinds } from "./kind-names";

/** Objects as a command line names them. Kinds are spelled as for kubectl. */
export type Query =
  | { type: "named"; objects: readonly { kind: string; name: string }[] }
  | { type: "listed"; kinds: readonly string[]; labelSelector?: string; allNamespaces: boolean }
  | { type: "declared"; manifests: readonly Manifest[] };

export interface Lookup {
  target: Target;
  /** Named objects that do not exist. They are in the target too, since they may have left children behind. */
  absent: readonly ObjectRef[];
  warnings: readonly string[];
}

/** Turns a query into a target. `namespace` is one that the user named; without it, the connection's applies. */
export async function lookUp(reader: Reader, query: Query, namespace?: string): Promise<Lookup> {
  const discovery = await reader.discover();
  if (query.type === "declared") return declared(discovery, query.manifests, reader.namespace, namespace);

  const spellings = query.type === "named" ? query.objects.map(({ kind }) => kind) : query.kinds;
  const { kinds, warnings } = resolveKinds(discovery, spellings);
  if (query.type === "listed" && namespace !== undefined) refuseClusterWide([...kinds.values()], namespace);
  const home = (kind: ApiKind): string | undefined => (kind.namespaced ? (namespace ?? reader.namespace) : undefined);
  const absent: ObjectRef[] = [];
  const reads = [...kinds].map(async ([spelling, kind]): Promise<LiveObject[]> => {
    if (query.type === "listed") {
      const scope = query.allNamespaces ? undefined : home(kind);
      const { objects } = await reader.list(kind, { namespace: scope, labelSelector: query.labelSelector });
      if (objects.length === 0)
        warnings.push(`No ${resourceName(kind)} match${scope ? ` in namespace ${scope}` : ""}.`);
      return objects;
    }
    const named = query.objects.filter((object) => object.kind === spelling);
    const refs = named.map(({ name }) => toRef({ ...kind, namespace: home(kind), name }));
    const objects = await Promise.all(refs.map((ref) => reader.get(kind, ref)));
    absent.push(...refs.filter((_, index) => !objects[index]));
    return objects.filter((object) => object !== undefined);
  });
  const objects = (await Promise.all(reads)).flat().map((object) => ({ ...toRef(object), uid: object.uid }));
  refuseImpossibleNames(absent);
  const target = { objects: distinctRefs<TargetRef>([...objects, ...absent]), drainNamespaces: true };
  return { target, absent: distinctRefs(absent), warnings };
}

/** kubectl ignores -n here, so that `pv --all -n shop` reaches every namespace's volumes. */
function refuseClusterWide(kinds: readonly ApiKind[], namespace: string): void {
  const names = kinds.filter(({ namespaced }) => !namespaced).map(resourceName);
  if (names.length === 0) return;
  throw new InputError([
    `-n ${namespace} cannot narrow ${names.join(" or ")}, which are in no namespace. ` +
      "Name them, or leave out -n to select across the cluster.",
  ]);
}

/** A list or a pattern that was taken for one name must not count as gone. Only RBAC allows such names. */
function refuseImpossibleNames(absent: readonly ObjectRef[]): void {
  const odd = absent.find(({ group, name }) => group !== "rbac.authorization.k8s.io" && /[,*?\s]/.test(name));
  if (odd) throw new InputError([`"${odd.name}" is not one name. Give each name as a word of its own, or use -l.`]);
}

function resolveKinds(
  discovery: Discovery,
  spellings: readonly string[],
): { kinds: Map<string, ApiKind>; warnings: string[] } {
  const kinds = new Map<string, ApiKind>();
  const warnings: string[] = [];
  const problems: string[] = [];
  for (const spelling of new Set(spellings)) {
    const listFailure = discovery.listFailures.find(({ group }) => groupsNamed(spelling).includes(group));
    const [kind, ...others] = kindsNamed(discovery.kinds, spelling);
    if (listFailure && kind?.group !== listFailure.group)
      throw new ClusterError("failed", `Cannot look up ${spelling}: ${listFailure.reason}`);
    if (!kind) {
      problems.push(unknownKind(discovery, spelling));
      continue;
    }
    if (!kind.verbs.includes("delete")) problems.push(`The cluster does not delete ${resourceName(kind)}.`);
    kinds.set(spelling, kind);
    // The metrics API repeats "pods" and "nodes", but nothing there can be deleted.
    const rivals = others.filter(({ verbs }) => verbs.includes("delete")).map(resourceName);
    if (rivals.length > 0)
      warnings.push(`"${spelling}" is taken as ${resourceName(kind)}, not ${rivals.join(" or ")}.`);
  }
  if (problems.length > 0) throw new InputError(problems);
  return { kinds, warnings };
}

function unknownKind({ kinds, listFailures }: Discovery, spelling: string): string {
  const problem = `The cluster serves no kind named "${spelling}".`;
  if (spelling.toLowerCase() === "all") return `${problem} Name the kinds, as in deploy,svc, or the namespace.`;
  const similar = similarKinds(kinds, spelling);
  if (similar.length > 0) return `${problem} Did you mean ${similar.join(" or ")}?`;
  if (listFailures.length === 0) return problem;
  return `${problem} It may be in a group that cannot be read: ${listFailures.map(({ group }) => group).join(", ")}.`;
}

export function declared(
  discovery: Discovery,
  manifests: readonly Manifest[],
  fallback: string,
  named?: string,
): Lookup {
  const kinds = new KindTable(discovery);
  const objects: TargetRef[] = [];
  const placed: Manifest[] = [];
  const problems: string[] = [];
  for (const manifest of manifests) {
    const groupKind = { group: groupOf(manifest.apiVersion), kind: manifest.kind };
    const kind = kinds.served(groupKind);
    const meant = kind || kinds.listFailure(groupKind) ? undefined : kindMeantBy(discovery.kinds, groupKind);
    if (meant) {
      problems.push(
        `The cluster does not serve ${kindKey(groupKind)}. If ${kindKey(meant)} is meant, correct the manifest of ${manifest.metadata.name}.`,
      );
      continue;
    }
    const namespace = kind?.namespaced === false ? undefined : manifest.metadata.namespace || (named ?? fallback);
    const ref = toRef({ ...groupKind, namespace, name: manifest.metadata.name });
    if (named !== undefined && namespace !== undefined && namespace !== named) {
      problems.push(`${nameOf(ref)} is not in namespace ${named}. Leave out -n to use each object's own namespace.`);
    }
    objects.push(ref);
    placed.push({ ...manifest, metadata: { ...manifest.metadata, namespace } });
  }
  if (problems.length > 0) throw new InputError(problems);
  const claimTemplates = placed.flatMap((manifest) => claimTemplatesOf(manifest));
  const hooks = placed.filter((manifest) => isDeleteHook(manifest));
  const target = { objects: distinctRefs(objects), declared: true, drainNamespaces: true, claimTemplates, hooks };
  return { target, absent: [], warnings: [] };
}

/** The served kind behind a slip or an old `apiVersion`, such as `Configmap` or an Ingress in `extensions`. */
function kindMeantBy(kinds: readonly ApiKind[], written: GroupKind): ApiKind | undefined {
  const [near] = isCustom(written)
    ? []
    : similarKinds(
        kinds.filter((kind) => !isCustom(kind)),
        written.kind,
      );
  const isRespelled = ({ group, kind }: ApiKind): boolean =>
    group === written.group && kind.toLowerCase() === written.kind.toLowerCase();
  return kinds.find((kind) => isRespelled(kind) || resourceName(kind) === near);
}

export function distinctRefs<Ref extends ObjectRef>(refs: readonly Ref[]): Ref[] {
  return [...new Map(refs.map((ref) => [refKey(ref), ref])).values()];
}
