// What an operation does to a cluster. A guard's delete, the preview of a destroy and `delete --stack` all ask here.
import { reach } from "../objects/collections";
import { listed } from "../objects/text";
import { isAccessory, onlySetsUp, PROTECTED_BY_DEFAULT } from "../profiles/pulumi-types";
import type { StackResource } from "./export-format";
import type { Operation } from "./operation";
import type { Stack } from "./stack";
import { isTeardownResource } from "./stub";
import { nameInUrn } from "./urn";

/** Each `reason` is a clause, such as "cluster main has the option retainOnDelete". */
export type ClusterFate =
  | { is: "goes" }
  /** The destroy would fail before it has deleted the cluster. `cure` is the sentence that says what to change. */
  | { is: "cannot-go"; reason: string; cure: string }
  | { is: "stays"; reason: string }
  /** `replaced`: the state marks it for deletion. `may-go`: it cannot be told. With a `cure`, not even in a destroy. */
  | { is: "replaced" | "may-go"; reason: string; cure?: string };

/** All that decides a resource's fate, whatever the operation. A program knows these too. */
type Settings = Pick<StackResource, "urn" | "type" | "outputs" | "external" | "retainOnDelete">;

const CURE = "Give the guard the resource whose delete removes the cluster, and run `pulumi up` first.";

/** The outputs by which clouds refuse to delete a cluster or a machine. */
const PROTECTION = /^((delet(e|ion)|destroy|termination)P|p)rotect(ion|ed)$|^disableApiTermination$/;

/** Providers, Kubernetes objects and this package's resources use a cluster, and do not make it. */
export function mayBeClusterPart(type: string): boolean {
  return !/^(pulumi|kubernetes):/.test(type) && !isTeardownResource(type);
}

/** The resource itself, or those within a component that may be the cluster. */
export function clusterPartsOf(stack: Stack, cluster: StackResource): StackResource[] {
  if (cluster.custom) return [cluster];
  return stack.descendantsOf(cluster).filter(({ custom, type }) => custom && mayBeClusterPart(type));
}

/** `cluster` is what `bindCluster` found. If that is a component, its parts must agree. */
export function clusterFate(stack: Stack, cluster: StackResource, operation: Operation): ClusterFate {
  const isDestroy = operation.kind === "destroy" && !operation.isTargeted;
  const guarded =
    isDestroy && operation.protection !== "ignore" ? stack.resources.filter(({ protect }) => protect) : [];
  // Without a preview, Pulumi deletes all that it can before it stops at a protected resource.
  if (guarded.length > 0 && operation.protection === undefined) {
    return {
      is: "cannot-go",
      reason: `the stack protects ${listed(guarded.map(({ urn }) => nameInUrn(urn)))}`,
      cure: "To leave what is protected, add --exclude-protected. To delete it, run `pulumi state unprotect` first.",
    };
  }
  const spared = reach(guarded, (each) => stack.dependenciesOf(each));
  const given = clusterPartsOf(stack, cluster);
  // What only sets a cluster up shares the fate of the machines or the cluster that it depends on.
  const beneath = (part: StackResource): StackResource[] =>
    onlySetsUp(part) ? stack.dependenciesOf(part).filter(({ custom, type }) => custom && mayBeClusterPart(type)) : [];
  const all = [...reach(given, beneath)].filter((part) => !isAccessory(part));
  const parts = all.length > 1 ? all.filter((part) => !deletesNothing(part)) : all;
  const fates = parts.map((part) => partsFate(stack, part, spared, isDestroy));

  const name = nameInUrn(cluster.urn);
  const [first] = fates;
  if (!first) {
    const reason = `nothing in ${name} is known to create a cluster`;
    // A chart may run a virtual cluster.
    const hasObjects = stack.descendantsOf(cluster).some(({ type }) => type.startsWith("kubernetes:"));
    return hasObjects || given.some(isAccessory) ? { is: "may-go", reason, cure: CURE } : { is: "stays", reason };
  }
  const [staying, leaving] = [fates.find(({ is }) => is === "stays"), fates.find(({ is }) => is !== "stays")];
  const blocked = fates.find(({ is }) => is === "cannot-go");
  if (blocked) return blocked;
  if (!staying || !leaving) return fates.find(({ is }) => is === "replaced") ?? first;
  return { is: "may-go", reason: `only some parts of ${name} stay, and none is known to be the cluster`, cure: CURE };
}

function partsFate(stack: Stack, part: StackResource, spared: Set<StackResource>, isDestroy: boolean): ClusterFate {
  const name = nameInUrn(part.urn);
  if (spared.has(part)) {
    const why = part.protect ? "is protected" : "is needed by a protected resource";
    return { is: "stays", reason: `cluster ${name} ${why}` };
  }
  // The option deletedWith skips a delete only if Pulumi removes the other resource in the same operation.
  const deleter = isDestroy ? deleterOf(stack, part) : part;
  const settled = fateBySettings(spared.has(deleter) ? part : deleter);
  if (settled) return settled;
  if (spared.has(deleter)) {
    // Some releases of Pulumi skip the delete all the same.
    const reason = `cluster ${name} is deleted with ${nameInUrn(deleter.urn)}, which this destroy leaves`;
    return { is: "may-go", reason, cure: "Remove its option deletedWith, and run `pulumi up` first." };
  }
  if (deletesNothing(part)) {
    const reason = `command ${name} has no delete`;
    // A command that depends on other resources may only read the cluster that those make.
    return part.dependencies?.length ? { is: "may-go", reason, cure: CURE } : { is: "stays", reason };
  }
  if (isDestroy) return { is: "goes" };
  if (part.delete) return { is: "replaced", reason: `cluster ${name} has been replaced` };
  return { is: "may-go", reason: `this operation may delete cluster ${name}` };
}

/** The fate that a resource's options or its cloud's settings decide. Undefined if its delete would delete it. */
export function fateBySettings({ urn, type, outputs, external, retainOnDelete }: Settings): ClusterFate | undefined {
  const cluster = `cluster ${nameInUrn(urn)}`;
  if (external) return { is: "stays", reason: `${cluster} is only read, with .get()` };
  if (retainOnDelete) return { is: "stays", reason: `${cluster} has the option retainOnDelete` };
  const { deletionPolicy, deletionProtection = PROTECTED_BY_DEFAULT.includes(type) } = outputs;
  if (deletionPolicy === "ABANDON") return { is: "stays", reason: `${cluster} has deletionPolicy "ABANDON"` };
  const protections = Object.entries({ ...outputs, deletionProtection }).filter(([name]) => PROTECTION.test(name));
  // An encrypted secret is a symbol. Programs load this file, so it may not import the parser that knows which one.
  if ([deletionPolicy, ...protections.flat()].some((value) => typeof value === "symbol")) {
    const cure = "Give it that setting as a plain value, and run `pulumi up` first.";
    return { is: "may-go", reason: `the setting that protects ${cluster} from deletion is a secret`, cure };
  }
  const switches = [
    { isOn: deletionPolicy === "PREVENT", name: 'deletionPolicy "PREVENT"', off: 'deletionPolicy: "DELETE"' },
    ...protections.map(([name, value]) => ({ isOn: value === true, name, off: `${name}: false` })),
  ];
  const on = switches.find(({ isOn }) => isOn);
  if (!on) return undefined;
  const cure = `If it is meant to go, give it ${on.off} and run \`pulumi up\` first.`;
  return { is: "cannot-go", reason: `${cluster} has ${on.name}`, cure };
}

/** The resource whose delete takes this one along: itself, or the one that its option `deletedWith` names. */
function deleterOf(stack: Stack, part: StackResource): StackResource {
  const next = (each: StackResource): StackResource[] =>
    [each.retainOnDelete || each.external ? [] : (stack.get(each.deletedWith ?? "") ?? [])].flat();
  return [...reach([part], next)].at(-1) ?? part;
}

function deletesNothing({ type, inputs }: StackResource): boolean {
  return type === "command:local:Command" && inputs.delete === undefined;
}
