// The SDK's own plugin server turns a resource among the arguments into its bare id, and misreads the options
// customTimeouts and deletedWith. So the plugin has a server of its own, and sets the SDK up for each call here.
import * as pulumi from "@pulumi/pulumi";
import type { ConstructRequest } from "@pulumi/pulumi/proto/provider_pb";
import * as state from "@pulumi/pulumi/runtime/state";
import { withFields } from "./internals";

interface RuntimeInternals {
  awaitFeatureSupport(): Promise<void>;
  waitForRPCs(): Promise<void>;
  hookBindingFromProto(binding: unknown): pulumi.ResourceOptions["hooks"];
}

const runtime = (): RuntimeInternals =>
  withFields<RuntimeInternals>(pulumi.runtime, "runtime", [
    "awaitFeatureSupport",
    "waitForRPCs",
    "hookBindingFromProto",
  ]);

/** Runs `work` as a part of the program that sent the request, and waits for the resources that it registers. */
export function inCallersProgram<T>(request: ConstructRequest, engine: string, work: () => Promise<T>): Promise<T> {
  const store = withFields<{ withLocalStorage(run: () => Promise<T>): Promise<T> }>(state, "state", [
    "withLocalStorage",
  ]);
  return store.withLocalStorage(async () => {
    pulumi.runtime.resetOptions(
      request.getProject(),
      request.getStack(),
      request.getParallel(),
      engine,
      request.getMonitorendpoint(),
      request.getDryrun(),
      request.getOrganization(),
    );
    await runtime().awaitFeatureSupport();
    pulumi.runtime.setAllConfig(
      Object.fromEntries(request.getConfigMap().toArray()),
      request.getConfigsecretkeysList(),
    );
    const result = await work();
    await runtime().waitForRPCs();
    return result;
  });
}

export function resourceHooksOf(request: ConstructRequest): pulumi.ResourceOptions["hooks"] {
  return runtime().hookBindingFromProto(request.getResourceHooks());
}
