// Pulumi decides some things about a resource that its object in the program does not show: the members of a chart, an
// option that a parent or a transform supplies. This file learns them through transforms that look and change nothing.
import * as pulumi from "@pulumi/pulumi";
import { callbackCount, descendantsOf, isKubernetesResource, isRemote, urnOf } from "./internals";
import { childUrn } from "../../provider/stack/urn";

interface Observations {
  /** By URN, the options that the engine ended up with. */
  registered: Map<string, pulumi.ComponentResourceOptions>;
  /** The URNs of each resource's children, by its URN. */
  children: Map<string, Set<string>>;
  /** How many times the observing transform has been registered. */
  observers: number;
  /** One of those came after the program's own transforms. */
  followsProgram: boolean;
}

/** One process runs many stacks under the Automation API. */
const stacks = new WeakMap<pulumi.Resource, Observations>();

type Declaration = Pick<pulumi.ResourceTransformationArgs, "resource" | "opts"> & { props?: Record<string, unknown> };

/** The inputs and options with which the program declared each resource. */
const declared = new WeakMap<pulumi.Resource, Declaration>();

/** A transformation that changes nothing. The plugin has no stack to observe, and gives it to each component instead. */
export function noteDeclared(declaration: Declaration): undefined {
  declared.set(declaration.resource, declaration);
}

function current(): Observations | undefined {
  const stack = pulumi.runtime.getStackResource();
  return stack && stacks.get(stack);
}

/**
 * Starts to observe the running stack, once. There is none while an inline program imports this package, nor inside a
 * component provider, whose transforms must not outlive the call that it is serving.
 */
export function observeStack(): void {
  const stack = pulumi.runtime.getStackResource();
  if (stack === undefined || stacks.has(stack)) return;
  stacks.set(stack, { registered: new Map(), children: new Map(), observers: 0, followsProgram: false });
  pulumi.runtime.registerStackTransformation((declaration) => {
    const { resource } = declaration;
    // Whether a component is remote shows only once its constructor has returned.
    if (pulumi.ComponentResource.isInstance(resource))
      queueMicrotask(() => hasHiddenChildren(resource) && observeEngine());
    return noteDeclared(declaration);
  });
  // The transformation does not reach the children of a component that exists already.
  if (descendantsOf(stack).some((each) => pulumi.ComponentResource.isInstance(each))) observeEngine();
}

function hasHiddenChildren(component: pulumi.Resource): boolean {
  return isRemote(component) || isKubernetesResource(component);
}

/** Has the engine report each resource from now on. That costs a call for each, so it waits until something needs it. */
export function observeEngine(): void {
  const seen = current();
  if (seen?.observers === 0 && isObserving()) addObserver(seen);
}

function addObserver(seen: Observations): void {
  pulumi.runtime.registerResourceTransform(async ({ type, name, opts }) => {
    if (opts.parent === undefined) return undefined;
    const parent = await urnOf(opts.parent);
    const urn = childUrn(parent, type, name);
    seen.registered.set(urn, opts);
    seen.children.set(parent, (seen.children.get(parent) ?? new Set<string>()).add(urn));
    return undefined;
  });
  seen.observers++;
}

/** Whether the program may change resources with transforms of its own. A hook cannot be told from a transform. */
export async function programHasTransforms(): Promise<boolean> {
  const seen = current();
  if (!seen || !isObserving()) return false;
  await pulumi.runtime.awaitStackRegistrations();
  return callbackCount() > seen.observers;
}

/** Transforms run in the order of registration, so the effect of the program's own shows only to a later observer. */
export async function observeAfterProgram(): Promise<void> {
  const seen = current();
  if (!(await programHasTransforms()) || seen?.followsProgram !== false) return;
  seen.followsProgram = true;
  addObserver(seen);
}

/** Undefined for a resource that was declared before the stack was observed. */
export function declaredOptionsOf(resource: pulumi.Resource): pulumi.ResourceOptions | undefined {
  return declared.get(resource)?.opts;
}

/** Whether Pulumi skips a resource's delete. Give its own options first and then its parents', which a child overrules. */
export function isRetainedBy(options: readonly (pulumi.ResourceOptions | undefined)[]): boolean {
  return options.find((each) => each?.retainOnDelete !== undefined)?.retainOnDelete === true;
}

/** The inputs before any later transform. They too are undefined for a resource that was not observed. */
export function declaredPropsOf(resource: pulumi.Resource): Record<string, unknown> | undefined {
  return declared.get(resource)?.props;
}

/** Whether a stack is running, and so whether the absence of an observation means anything. */
export function isObserving(): boolean {
  // The mocks of a program's own unit tests cannot run transforms, although they may claim to.
  return current() !== undefined && "registerStackTransform" in (pulumi.runtime.getMonitor() ?? {});
}

/** The options after inheritance and transforms. The resources in them are known only by URN. */
export async function registeredOptionsOf(resource: pulumi.Resource): Promise<pulumi.ComponentResourceOptions> {
  const seen = current();
  const urn = await urnOf(resource);
  return seen?.registered.get(urn) ?? {};
}

/** As `registeredOptionsOf`, but undefined for a resource that was not observed. */
export function registeredOptionsAt(urn: string): pulumi.ComponentResourceOptions | undefined {
  return current()?.registered.get(urn);
}

/** The URNs of all that the engine has reported. */
export function observedUrns(): string[] {
  return [...(current()?.registered.keys() ?? [])];
}

/** The plugin has no stack to observe, and learns a component's children from the state instead. */
const childrenInPlugin = new Map<string, readonly string[]>();

export function noteChildren(urn: string, children: readonly string[]): void {
  childrenInPlugin.set(urn, children);
}

/** The URNs of all that has been registered below a resource, in any language. */
export function registeredBelow(urn: string): string[] {
  return [...((current()?.children ?? childrenInPlugin).get(urn) ?? [])].flatMap((child) => [
    child,
    ...registeredBelow(child),
  ]);
}

/** What the engine has recorded of a registered resource. */
export interface EngineRecord {
  urn: string;
  /** A preview may not know it. */
  id?: string;
  /** `URN::ID` of its provider. Older CLIs leave it out. */
  provider?: string;
  /** Its outputs, with secrets as plain values. */
  state?: Record<string, unknown>;
}

/** The SDK makes the same call to turn a reference into a resource. */
export function engineRecordOf(urn: string): Promise<EngineRecord> {
  return pulumi.runtime.invoke("pulumi:pulumi:getResource", { urn }) as Promise<EngineRecord>;
}
