import * as pulumi from "@pulumi/pulumi";
import { AsyncLocalStorage, createHook } from "node:async_hooks";
import { declaredBeside, lineageOf, transformLaterChildren } from "./internals";

/** The calls that the running code comes after. They share one store, since each store slows every promise. */
const callsBefore = new AsyncLocalStorage<readonly unknown[] | undefined>();
let isStoreOn = false;

/** The asynchronous resources that run their callback at most once. */
const RUNS_ONCE = new Set(["PROMISE", "Microtask", "TickObject", "Immediate", "FSREQCALLBACK", "FSREQPROMISE"]);
const STEP_MS = 25;

/**
 * Applies the transformation to the resources that the program goes on to declare after this call. Code that was
 * scheduled before the call, such as an earlier `apply()`, is passed with `isAfterCall` false.
 */
export function transformLaterResources(
  beside: pulumi.Resource,
  transform: (
    args: pulumi.ResourceTransformationArgs,
    isAfterCall: boolean,
  ) => pulumi.ResourceTransformationResult | void,
): void {
  if (!isStoreOn) {
    void leaveSharedContext();
    switchOffWhenUnused();
  }
  callsBefore.enterWith([...(callsBefore.getStore() ?? []), transform]);
  const transformation: pulumi.ResourceTransformation = (args) =>
    transform(args, callsBefore.getStore()?.includes(transform) === true) ?? undefined;
  // A resource copies its parent's transformations, so those that exist already need this one too. Other components
  // are left out: a guard may depend on one, and so on its later children.
  const customResources = declaredBeside(beside).filter((each) => pulumi.CustomResource.isInstance(each));
  for (const parent of new Set([...lineageOf(beside), ...customResources]))
    transformLaterChildren(parent, transformation);
}

/**
 * An `await` that began while the store was off has no context of its own, and resumes in the one that the call is about
 * to mark. This one does too, and takes the mark off before the others that are still waiting can see it.
 */
async function leaveSharedContext(): Promise<void> {
  await Promise.resolve();
  callsBefore.enterWith(undefined);
}

/**
 * The store makes a large program about a tenth slower. So it is switched off once all that was scheduled after a call
 * has run, which is at once for a guard on the last line. After a timer or a socket that cannot be known, and it stays on.
 */
function switchOffWhenUnused(): void {
  isStoreOn = true;
  const pending = new Set<number>();
  const finish = (id: number): void => void pending.delete(id);
  const timer = setInterval(() => {
    if (pending.size > 0) return;
    stopWatching();
    callsBefore.disable();
    isStoreOn = false;
  }, STEP_MS).unref();
  const hook = createHook({
    init(id, type) {
      if (callsBefore.getStore() === undefined) return;
      if (RUNS_ONCE.has(type)) pending.add(id);
      else stopWatching();
    },
    after: finish,
    promiseResolve: finish,
  }).enable();
  const stopWatching = (): void => {
    clearInterval(timer);
    hook.disable();
  };
}
