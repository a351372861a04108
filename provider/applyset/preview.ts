import type { Cluster } from "../cluster/cluster";
import { ClusterError } from "../cluster/errors/cluster-error";
import { bodyOf } from "../objects/bodies";
import { KindTable } from "../objects/kind-table";
import { isCustom, KIND, parseKindKey } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import {
  isTerminating,
  kindKey,
  nameOf,
  refKey,
  type ApiKind,
  type LiveObject,
  type ObjectRef,
} from "../objects/object";
import type { Owner } from "../objects/stored";
import { applyObject, assertCreatable, ImmutableError, whyNotReplace, type FieldRules } from "./apply-object";
import type { DeclaredObject } from "./apply-order";
import { inParallel, listIfAllowed, readObjects } from "./live-objects";
import { declaredObject } from "./members";
import { namesStack } from "./owner";
import { ignoreClusterError } from "./parent";
import { declaredRef, kindDefinedBy, isDefinition } from "./refs";
import type { SecretFields } from "./secrets";
import { ApplyError } from "./session";

export interface PreviewRequest extends FieldRules {
  /** Those that the update adds or changes. */
  manifests: readonly Manifest[];
  secretFields: SecretFields;
  defaultNamespace: string;
  owner: Owner;
  mayDelete: boolean;
  /** All that the same update is known to add, change or remove, in this set and in others. */
  changing: readonly Manifest[];
  /** The update may also change CRDs and admission rules that `changing` does not show. */
  changesUnseen: boolean;
}

/** Each problem and warning starts with an object's name. */
export interface Preview {
  /** The update will fail on these. */
  problems: string[];
  /** The update may fail on these, or may itself be what cures them. */
  warnings: string[];
  replacements: ObjectRef[];
  /** The objects that exist, and that no component of the stack owns yet. */
  strangers: LiveObject[];
}

/** Asks the API server, by dry runs, what it would say to the manifests. What it cannot answer is left out. */
export async function previewSet(cluster: Cluster, request: PreviewRequest): Promise<Preview> {
  const { manifests, defaultNamespace, secretFields, owner } = request;
  const kinds = new KindTable(await cluster.reader.discover());
  const objects = manifests
    .map((manifest) => declaredObject(manifest, kinds.scoped(declaredRef(manifest, defaultNamespace)), secretFields))
    .filter(({ ref }) => kinds.served(ref));
  const refs = objects.map(({ ref }) => ref);
  const existing = await readObjects(cluster.reader, kinds, refs).catch(ignoreClusterError);
  const strangers = [...(existing?.values() ?? [])].filter((live) => !namesStack(live, owner.stack));
  const preview: Preview = { problems: [], warnings: [], replacements: [], strangers };
  let admissionChanges: Promise<boolean> | undefined;

  await inParallel(objects, async (object) => {
    const { ref } = object;
    const live = existing?.get(refKey(ref));
    // The apply waits for this one to go, so its fields have no bearing on the new one.
    if (live && isTerminating(live)) return;
    try {
      if (await needsReplacing(cluster, kinds.served(ref)!, object, request)) preview.replacements.push(ref);
    } catch (error) {
      if (!(error instanceof ClusterError || error instanceof ApplyError)) throw error;
      const line = `${nameOf(ref)}: ${error.message}`;
      const { failure, culprit } = error instanceof ClusterError ? error : { failure: undefined, culprit: undefined };
      if (failure === "rejected" || error instanceof ImmutableError) {
        // Another Service may give up its port or address in this update.
        const mayPass = definitionChanges(ref, request) || error.message.includes("already allocated");
        preview[mayPass ? "warnings" : "problems"].push(line);
      } else if (failure === "denied" && culprit) {
        const mayPass = await (admissionChanges ??= changesAdmission(cluster, kinds, request));
        preview[mayPass || definitionChanges(ref, request) ? "warnings" : "problems"].push(line);
      } else if (failure === undefined) {
        preview.warnings.push(line);
      }
    }
  });
  for (const lines of [preview.problems, preview.warnings]) lines.sort();
  return preview;
}

async function needsReplacing(
  cluster: Cluster,
  kind: ApiKind,
  object: DeclaredObject,
  request: PreviewRequest,
): Promise<boolean> {
  try {
    await applyObject(cluster, kind, object, { ...request, dryRun: "apply" });
    return false;
  } catch (error) {
    if (!(error instanceof ImmutableError)) throw error;
    const refusal = whyNotReplace(object, request.mayDelete);
    if (refusal) throw new ImmutableError(`${error.message} ${refusal}`, { cause: error });
    await assertCreatable(cluster, kind, object, request.owner);
    return true;
  }
}

function definitionChanges(ref: ObjectRef, { changing, changesUnseen }: PreviewRequest): boolean {
  const defines = (manifest: Manifest): boolean =>
    isDefinition(declaredRef(manifest)) && kindKey(kindDefinedBy(manifest)) === kindKey(ref);
  return isCustom(ref) && (changesUnseen || changing.some(defines));
}

/** Admission rules are webhook configurations, policies and their parameters, and the namespace labels that they select. */
async function changesAdmission({ reader }: Cluster, kinds: KindTable, request: PreviewRequest): Promise<boolean> {
  const refs = request.changing.map((manifest) => declaredRef(manifest));
  const isRule = (ref: ObjectRef): boolean =>
    ref.group === "admissionregistration.k8s.io" ||
    kindKey(ref) === KIND.namespace ||
    (isCustom(ref) && /polic|constraint/i.test(kindKey(ref)));
  if (request.changesUnseen || refs.some(isRule)) return true;
  const binding = kinds.served(parseKindKey(KIND.admissionPolicyBinding));
  const bindings = binding && (await listIfAllowed(reader, binding, { full: true }).catch(ignoreClusterError));
  return (bindings ?? []).some((one) => {
    const { paramRef } = bodyOf(one, KIND.admissionPolicyBinding).spec ?? {};
    // Parameters without a name are chosen by a selector, and could be any of the objects.
    return paramRef && refs.some(({ name }) => name === (paramRef.name ?? name));
  });
}
