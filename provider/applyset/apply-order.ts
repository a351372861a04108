import { DEPENDS_ON, parseDependsOn } from "../objects/depends-on";
import { InputError } from "../objects/input-error";
import type { Manifest } from "../objects/manifest";
import { kindKey, nameOf, refKey, type GroupKind, type ObjectRef } from "../objects/object";
import { kindDefinedBy, isDefinition, namespaceRef } from "./refs";
import { parseWaitFor, WAIT_FOR, type Expectation } from "./wait-for";

export interface DeclaredObject {
  key: string;
  ref: ObjectRef;
  manifest: Manifest;
  /** It holds a secret, so no message may quote its values. */
  sensitive?: boolean;
  secretKeys?: readonly string[];
}

export interface ApplyStep extends DeclaredObject {
  stage: number;
  /** Keys of the members that must be applied and ready first. */
  after: readonly string[];
  /** If there are any, they decide when it is ready, in place of its kind's own rule. */
  waitFor: readonly Expectation[];
  /** From `pulumi.com/timeoutSeconds`. */
  timeoutSeconds?: number;
}

const TIMEOUT = "pulumi.com/timeoutSeconds";
const RBAC = "rbac.authorization.k8s.io";

/** Kinds, or whole groups as `*.group`. A kind's own entry wins over its group's. */
const STAGES: readonly (readonly string[])[] = [
  ["Namespace"],
  ["CustomResourceDefinition.apiextensions.k8s.io"],
  ["ServiceAccount", `*.${RBAC}`],
  [`RoleBinding.${RBAC}`, `ClusterRoleBinding.${RBAC}`],
  ["ConfigMap", "Secret", "ResourceQuota", "LimitRange", "NetworkPolicy.networking.k8s.io", "*.coordination.k8s.io"],
  ["*.storage.k8s.io", "*.scheduling.k8s.io", "*.node.k8s.io", "*.resource.k8s.io", "IngressClass.networking.k8s.io"],
  ["Service", "PersistentVolume", "PersistentVolumeClaim"],
  ["*.", "*.apps", "*.batch", "*.autoscaling", "*.policy", "*.networking.k8s.io", "*.discovery.k8s.io"],
  ["*.admissionregistration.k8s.io", "*.apiregistration.k8s.io"],
];
const STAGE_BY_KIND = new Map(STAGES.flatMap((kinds, stage) => kinds.map((kind) => [kind, stage] as const)));

/** The stage of webhook configurations and APIServices. From then on, the API server may call the set's own pods. */
export const EXTENSION_STAGE: number = STAGES.length - 1;

function stageOf(kind: GroupKind): number {
  return STAGE_BY_KIND.get(kindKey(kind)) ?? STAGE_BY_KIND.get(`*.${kind.group}`) ?? STAGES.length;
}

/** The members in the order of their apply, which never depends on the order of their listing. */
export function orderMembers(members: readonly DeclaredObject[], warn: (text: string) => void): ApplyStep[] {
  const keys = new Set(members.map(({ key }) => key));
  const definitions = new Map(
    members.filter(({ ref }) => isDefinition(ref)).map(({ key, manifest }) => [kindKey(kindDefinedBy(manifest)), key]),
  );
  const problems: string[] = [];
  const steps = members.map((member): ApplyStep => {
    const { ref, manifest } = member;
    const { refs, malformed } = parseDependsOn(manifest.metadata.annotations);
    for (const entry of malformed) {
      const forms = "GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME";
      problems.push(`${nameOf(ref)}: ${DEPENDS_ON} has ${JSON.stringify(entry)}; expected ${forms}.`);
    }
    for (const other of refs.filter((other) => !keys.has(refKey(other)))) {
      warn(`${nameOf(ref)} depends on ${nameOf(other)}, which is not in this set and is not waited for.`);
    }
    const home = ref.namespace === undefined ? [] : [namespaceRef(ref.namespace)];
    const after = [...[...refs, ...home].map(refKey), definitions.get(kindKey(ref)) ?? ""].filter((key) =>
      keys.has(key),
    );
    const parsed = parseWaitFor(manifest);
    for (const each of parsed) if (typeof each === "string") problems.push(`${nameOf(ref)}: ${WAIT_FOR} ${each}.`);
    const waitFor = parsed.filter((each) => typeof each !== "string");
    const timeout = manifest.metadata.annotations?.[TIMEOUT];
    const timeoutSeconds = /^\d+$/.test(timeout ?? "") ? Number(timeout) : undefined;
    if (timeout && timeoutSeconds === undefined)
      warn(`${nameOf(ref)}: ${TIMEOUT} is not a whole number, and is ignored.`);
    return { ...member, stage: stageOf(ref), after, waitFor, timeoutSeconds };
  });
  steps.sort((a, b) => a.stage - b.stage || (a.key < b.key ? -1 : 1));

  const cycle = findCycle(steps);
  if (cycle) problems.push(`${DEPENDS_ON} forms a cycle: ${cycle.map(({ ref }) => nameOf(ref)).join(" needs ")}.`);
  if (problems.length > 0) throw new InputError(problems);
  return steps;
}

function findCycle(steps: readonly ApplyStep[]): ApplyStep[] | undefined {
  const byKey = new Map(steps.map((step) => [step.key, step]));
  const cleared = new Set<string>();
  for (const start of steps) {
    const path = [start];
    const onPath = new Set(path);
    for (let step = path.at(-1); step; step = path.at(-1)) {
      const next = byKey.get(step.after.find((key) => !cleared.has(key)) ?? "");
      if (next && onPath.has(next)) return [...path.slice(path.indexOf(next)), next];
      if (next) {
        path.push(next);
        onPath.add(next);
      } else {
        cleared.add(step.key);
        onPath.delete(step);
        path.pop();
      }
    }
  }
  return undefined;
}
