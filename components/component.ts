import * as pulumi from "@pulumi/pulumi";
import { BACKSTOP, STATE_FORMAT, STUB, TYPE_PREFIXES } from "../provider/stack/stub";
import type { TeardownArgs } from "./args";
import { connectionOf, type ResolvedConnection } from "./program/connection";
import { membersWithin } from "./sdk/chart-members";
import { assertInternals, isDeferred, toOutput, urnOf } from "./sdk/internals";
import { observeAfterProgram, observeEngine, observeStack } from "./sdk/registrations";

// A chart may be registered long before its guard is declared, so the stack is observed from the import on.
observeStack();

/** @internal */
export const RESOURCE_TYPE_PREFIX = TYPE_PREFIXES.dynamic;

let inPlugin = false;

/**
 * Makes the components declare resources that the plugin serves, since only Node.js programs have a dynamic provider.
 * @internal
 */
export function declareForPlugin(): void {
  inPlugin = true;
}

/** @internal */
export interface ComponentSetup {
  /** Resources that the component depends on besides its `dependsOn`, and whose cluster it shares. */
  related?: unknown;
  /** Whether the connection's default namespace matters to it. */
  usesNamespace?: boolean;
  /** For a `ClusterGuard`. It gives the cluster's own kubeconfig. */
  clusterKubeconfig?: () => Promise<pulumi.Input<string> | undefined>;
}

/** @internal */
export interface ResourceSetup {
  /** Found in the program, and reported along with those that the provider finds. */
  problems?: pulumi.Input<string | string[]>[];
  /** Further top-level inputs; one that is `undefined` declares an output. */
  properties?: pulumi.Inputs;
  /** Further inputs that diffs do not show. Given these, the package's own common inputs are not shown either. */
  internal?: pulumi.Inputs;
  options?: pulumi.CustomResourceOptions;
  /** Further dependencies, which are known only by URN. */
  held?: Promise<pulumi.Resource[]>;
  /** Makes the input `program` from what the resource depends on, apart from `held`. */
  program?: (dependsOn: unknown) => Promise<string>;
}

class StubResource extends pulumi.CustomResource {}

/** What the package's components have in common. */
export abstract class TeardownComponent extends pulumi.ComponentResource {
  /** @internal */
  protected readonly connection: Promise<ResolvedConnection>;
  /** @internal */
  private readonly setup: { name: string; opts: pulumi.ComponentResourceOptions };

  /** @internal */
  protected constructor(
    type: string,
    name: string,
    args: TeardownArgs | undefined,
    opts: pulumi.ComponentResourceOptions = {},
    { related, usesNamespace = false, clusterKubeconfig }: ComponentSetup = {},
  ) {
    observeStack();
    // A ClusterGuard is the program's last line, so the engine would report the whole stack for its sake.
    if (!clusterKubeconfig) observeEngine();
    // This empty dependency delays the registration until the program's transforms can be observed at work on it.
    const observed = observeAfterProgram().then(() => []);
    // Children wait for their parent's dependencies, and a ClusterGuard's backstop must not.
    const dependsOn = [
      (!clusterKubeconfig && opts.dependsOn) || [],
      observed,
    ].flat() as pulumi.Input<pulumi.Resource>[];
    // Arguments given to a component are stored in the clear, so only its resource gets them.
    super(`kubernetes-teardown:index:${type}`, name, {}, { ...opts, dependsOn });
    assertInternals(this, opts.parent ?? pulumi.runtime.getStackResource());
    this.connection = connectionOf(this, {
      args: args ?? {},
      related: [related, opts.dependsOn],
      usesNamespace,
      clusterKubeconfig,
    });
    this.setup = { name, opts };
  }

  /**
   * Declares a resource whose calls reach the lifecycle that `provider/resources/lifecycles.ts` lists under `type`.
   * @internal
   */
  protected declareResource(type: string, args: object | undefined, setup: ResourceSetup = {}): pulumi.CustomResource {
    const { connection } = this;
    const { name, opts } = this.setup;
    const dependsOn = type === BACKSTOP ? undefined : opts.dependsOn;
    const token = TYPE_PREFIXES[inPlugin ? "plugin" : "dynamic"] + type;
    const given = Object.entries(args ?? {}).filter(([key, value]) => value !== null && !CONNECTION_ARGS.includes(key));
    const common = {
      format: STATE_FORMAT,
      type,
      name,
      // An output of the component would make each of its resources depend on the others.
      logUrn: pulumi.createUrn(name, token, urnOf(this)),
      deleteTimeout: opts.customTimeouts?.delete,
    };
    const inputs = {
      ...(inPlugin ? {} : { __provider: STUB }),
      ...(setup.internal ? { __internal: { ...common, ...setup.internal } } : common),
      args: Object.fromEntries(given.map(([key, value]) => [key, keptNarrow(key, value)])),
      connection: connection.then(({ settings: { kubeconfig, ...rest } }) => ({
        ...rest,
        kubeconfig: kubeconfig === undefined ? undefined : pulumi.secret(kubeconfig),
      })),
      problems: connection.then(({ problems }) =>
        pulumi.unsecret(pulumi.output([problems, ...(setup.problems ?? [])]).apply((all) => all.flat())),
      ),
      ...setup.properties,
    };
    // A component's options do not reach its children by themselves.
    const passedOn: pulumi.CustomResourceOptions = {
      parent: this,
      // A program that was ported from Node.js keeps its resources.
      ...(inPlugin ? { aliases: [{ type: TYPE_PREFIXES.dynamic + type }] } : {}),
      dependsOn,
      retainOnDelete: opts.retainOnDelete,
      deletedWith: opts.deletedWith,
      ignoreChanges: opts.ignoreChanges?.map(
        (path) => `${CONNECTION_ARGS.includes(path) ? "connection" : "args"}.${path}`,
      ),
    };
    const providers = { dependsOn: connection.then(({ providers }) => providers) };
    const members = [dependsOn, setup.options?.dependsOn].map((each) => ({
      dependsOn: membersWithin(each, this),
    }));
    const options = [providers, ...members, setup.options].reduce<pulumi.CustomResourceOptions>(
      (merged, more) => pulumi.mergeOptions(merged, more),
      passedOn,
    );
    const program = setup.program && { program: setup.program(options.dependsOn) };
    // Each merge would wrap each of thousands of resources in an output. The SDK takes nested lists too.
    const all = setup.held ? ([options.dependsOn, setup.held] as pulumi.Input<pulumi.Resource>[]) : options.dependsOn;
    return new StubResource(token, name, { ...inputs, ...program }, { ...options, dependsOn: all });
  }
}

const CONNECTION_ARGS = ["kubeconfig", "context", "deleteUnreachable"];

/** The arguments whose absence would widen or move what is deleted, each with the empty value that is refused. */
const SCOPE_ARGS = new Map<string, unknown>([
  ["namespace", ""],
  ["namespaces", []],
  ["labelSelector", ""],
  ["ingressClasses", []],
  ["loadBalancerClasses", []],
  ["gatewayClasses", []],
]);

/** An output that holds nothing, such as one that another stack does not export, must not widen what is deleted. */
function keptNarrow(key: string, value: unknown): unknown {
  if (!SCOPE_ARGS.has(key) || !isDeferred(value)) return value;
  return toOutput(value).apply((given) => given ?? SCOPE_ARGS.get(key));
}
