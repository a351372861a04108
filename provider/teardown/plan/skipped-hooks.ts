// What is said of delete hooks that do not run. Most only delete objects or lift finalizers through the API, and the
// plan sees for itself what they would have removed. A hook with other credentials may act where the plan cannot look.
import type { Advice } from "../../contract/events";
import type { Notice } from "../../contract/notices";
import type { TeardownRequest } from "../../contract/request";
import { KIND, parseKindKey } from "../../objects/kinds";
import { nameOf, refKey, toRef } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { isDeleteHook } from "../../relations/gitops/hooks";
import { runsToCompletion } from "../../relations/workloads";
import type { Selection } from "../select/select";
import type { Refusal, TrackerView } from "../select/selected-object";
import { inOrder, type Hook } from "./hooks";

type Declared = Pick<Hook, "object" | "manifest">;

/** The fields that hand a pod a Secret, the contents of a secret store, or a token for another service. */
const CREDENTIAL = /^(secret|secretRef|secretKeyRef|nodePublishSecretRef|secretProviderClass|audience)$/;
/** Clouds and secret stores bind a pod or its account to an identity with keys such as `eks.amazonaws.com/role-arn`. */
const IDENTITY = /\b(iam|identity|role)\b/;

export function skippedHooksWarning(
  world: World,
  { target, policy }: TeardownRequest,
  { targets }: TrackerView,
): Notice | undefined {
  if (policy.hooks === "run" || target.declared === undefined) return undefined;
  // A set that skips its hooks has stored no manifest of them, but it may have applied one that serves the install too.
  const hooks = target.hooks
    ? inOrder(world, target.hooks).map(({ object }) => object)
    : targets.filter((metadata) => isDeleteHook({ metadata })).map(toRef);
  const jobsFirst = hooks.toSorted((a, b) => Number(runsToCompletion(b)) - Number(runsToCompletion(a)));
  const text = `These delete hooks are not run: ${listed(jobsFirst.map(nameOf))}. What they clean up may be left, or may block the delete. To run them, use --hooks run, or hooks: "run" on a ManagedSet.`;
  return hooks.length === 0 ? undefined : { code: "hooks-skipped", text, objects: jobsFirst };
}

/** Unless the user has chosen, a hook that may clean up outside the cluster is neither run nor passed over. */
export function undecidedHooks(world: World, { target, policy }: TeardownRequest, { groups }: Selection): Refusal[] {
  const root = groups.find(({ root, action }) => root.role === "target" && action === "delete")?.root.object;
  if (policy.hooks !== undefined || root === undefined) return [];
  const hooks = inOrder(world, target.hooks ?? []);
  // Only a set's target is limited to a label, and only its program can ask for hooks.
  const run: Advice = target.labelled
    ? { text: 'To run the hooks, give the set hooks: "run", and run `pulumi up` first.' }
    : { text: "To run the hooks:", remedy: { hooks: "run" } };
  const advice = [run, { text: "To go on without them:", remedy: { hooks: "skip" } } as const];
  return hooks.flatMap((hook): Refusal[] => {
    const credentials = runsToCompletion(hook.object) ? credentialsOf(world, hook, hooks) : undefined;
    if (credentials === undefined) return [];
    const cause = `Delete hook ${nameOf(hook.object)} may clean up outside the cluster, since ${credentials}`;
    return [
      { code: "hook-skipped", root, object: root, text: "would go with no hook run", cause, advice, patient: false },
    ];
  });
}

/** A clause that says what the hook's pod can sign in with, apart from its token for the API server. */
function credentialsOf(world: World, { object, manifest }: Declared, hooks: readonly Declared[]): string | undefined {
  const fields = [...fieldsIn(manifest.spec)];
  const [given] = fields.find(([name]) => CREDENTIAL.test(name)) ?? [];
  if (given !== undefined) return `its field ${given} gives it credentials`;

  const [, name] = fields.find(([name]) => name === "serviceAccountName") ?? [];
  const ref = {
    ...parseKindKey(KIND.account),
    namespace: object.namespace,
    name: typeof name === "string" ? name : "default",
  };
  const account = hooks.find((one) => refKey(one.object) === refKey(ref))?.manifest.metadata ?? world.at(ref);
  const ofPod = fields.flatMap(([name, value]) => (name === "annotations" ? Object.keys(value as object) : []));
  const keys = [...ofPod, ...Object.keys({ ...manifest.metadata.annotations, ...account?.annotations })];
  const identity = keys.find((key) => IDENTITY.test(key));
  if (identity !== undefined) return `annotation ${identity} gives it an identity`;
  return !account && world.listFailureAt(ref) ? `its ${nameOf(ref)} cannot be read` : undefined;
}

/** No API server has checked a hook that never ran, so its manifest may have any shape. */
function* fieldsIn(value: unknown): Iterable<[name: string, value: unknown]> {
  for (const [name, inner] of typeof value === "object" && value ? Object.entries(value) : []) {
    if (inner) yield [name, inner];
    yield* fieldsIn(inner);
  }
}
