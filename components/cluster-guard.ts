import * as pulumi from "@pulumi/pulumi";
import { INSTALL_KINDS, mayRunControllers } from "../provider/stack/node-groups";
import { BACKSTOP } from "../provider/stack/stub";
import { parseUrn } from "../provider/stack/urn";
import type { TeardownArgs } from "./args";
import { TeardownComponent } from "./component";
import { Guard } from "./guard";
import { likelyClusters, partIdsOf } from "./program/cluster-parts";
import { EarlierResources } from "./program/earlier-resources";
import { GivenCluster } from "./program/given-cluster";
import { membersOf } from "./sdk/chart-members";
import { isKubernetesResource, isOutput, lineageOf, peek, typeOf } from "./sdk/internals";
import { transformLaterResources } from "./sdk/later-resources";
import { declaredOptionsOf, isRetainedBy } from "./sdk/registrations";

/** The arguments of a `ClusterGuard`. */
export interface ClusterGuardArgs extends Omit<
  TeardownArgs,
  "namespaces" | "labelSelector" | "outOfScope" | "kubeconfig" | "deleteUnreachable"
> {
  /**
   * The resource that creates the cluster, of any provider, or a component that holds it. The guard deletes nothing
   * unless the stack is about to delete this.
   */
  cluster: pulumi.Input<pulumi.Resource>;
  /**
   * The URL that the connection leads to. Give it to vouch that this server is `cluster`, where the outputs of that
   * resource cannot prove it, as through a tunnel.
   * @default none
   */
  server?: pulumi.Input<string>;
  /**
   * A kubeconfig's text or path. It is stored as a secret.
   * @default that of the guard's Kubernetes provider, else the one among the outputs of `cluster`
   */
  kubeconfig?: pulumi.Input<string>;
  /**
   * Forget the guard if its cluster does not answer at delete time, although the stack still has it. An outage then
   * lets the cluster go undrained. A cluster that a refresh has found to be gone needs no such setting.
   * @default false, whatever the provider or `PULUMI_K8S_DELETE_UNREACHABLE` says
   */
  deleteUnreachable?: pulumi.Input<boolean>;
  /**
   * What to do about load balancers, nodes that a controller launched, and the workloads in the way of either or of a
   * claim. `wait` refuses while there are any, and `keep` leaves them.
   * @default "delete"
   */
  dependents?: pulumi.Input<"wait" | "keep" | "delete">;
  /**
   * The same choice for other objects with a controller's finalizer, which may stand for a database, a bucket or
   * another cluster.
   * @default "wait"
   */
  external?: pulumi.Input<"wait" | "keep" | "delete">;
  /**
   * Exceptions to `external`. A key is an API group, such as `rds.services.k8s.aws`, or a kind with its group, such as
   * `Bucket.s3.services.k8s.aws`. The more exact key wins.
   * @default none
   */
  externalKinds?: pulumi.Input<Record<string, pulumi.Input<"wait" | "keep" | "delete">>>;
}

/**
 * Holds a cluster, and all else that was declared before the guard, until nothing in the cluster holds anything outside
 * it: load balancers, disks, autoscaled nodes and what operators made. Make it the program's last line.
 */
export class ClusterGuard extends Guard {
  /** @internal */
  protected readonly resource: pulumi.CustomResource;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - The cluster, and what a destroy may do.
   * @param opts - Give the cluster's Kubernetes `provider`, unless the arguments or the cluster have a kubeconfig.
   */
  constructor(name: string, args: ClusterGuardArgs, opts?: pulumi.ComponentResourceOptions) {
    const given = new GivenCluster(args);
    super("ClusterGuard", name, given.connectionArgs, opts, given.setup);
    const backstop = this.declareResource(BACKSTOP, given.storedArgs, given.backstop(this.connection, this.earlier));
    // A local component may have gained parts by the time that the rest of the stack is registered.
    const late = this.earlier.dependsOn.then(() => given.read(this.connection, this.earlier));
    this.resource = this.declareGuard("ClusterGuard", given.storedArgs, {
      options: { dependsOn: given.dependsOn.apply((resources) => [...resources, backstop]) },
      properties: { __cluster: late.then(({ parts }) => partIdsOf(parts)) },
      cluster: late,
    });
    this.registerOutputs();
    void late.then(({ parts }) => {
      const [reason, ...others] = likelyClusters(parts).map(({ staysBecause }) => staysBecause);
      if (reason && others.every(Boolean)) void pulumi.log.warn(`This guard will delete nothing: ${reason}.`, this);
    });
    // These come last, so that they do not take the guard's own pending work for the rest of the program.
    this.holdStack().coverStack();
    warnOfLaterResources(this);
  }
}

/**
 * Refuses a destroy that would leak the cluster's contents after a first update that failed. It never drains. Declare it
 * beside a `ClusterGuard` in any language but Node.js, where the guard's own backstop is enough: other SDKs send Pulumi
 * nothing of a guard until all that it depends on exists.
 */
export class ClusterGuardBackstop extends TeardownComponent {
  /**
   * @param name - The guard's name, so that an override covers both.
   * @param args - The guard's arguments.
   * @param opts - The guard's options, without its `dependsOn`.
   */
  constructor(name: string, args: ClusterGuardArgs, opts?: pulumi.ComponentResourceOptions) {
    const given = new GivenCluster(args);
    super(BACKSTOP, name, given.connectionArgs, opts, given.setup);
    this.declareResource(BACKSTOP, given.storedArgs, given.backstop(this.connection, new EarlierResources(this)));
    this.registerOutputs();
  }
}

/** Pulumi deletes what is declared below the guard before it, or at the same time. */
function warnOfLaterResources(guard: pulumi.Resource): void {
  const warned = new WeakSet<pulumi.Resource>();
  const check = async (resource: pulumi.Resource, { name, opts }: pulumi.ResourceTransformationArgs): Promise<void> => {
    const isKubernetes = isKubernetesResource(resource) || typeOf(resource) === "kubernetes-teardown:index:ManagedSet";
    const isNeeded = isKubernetes
      ? INSTALL_KINDS.test(await kindsIn(resource))
      : mayRunControllers({ type: typeOf(resource), name });
    const isRetained = isKubernetes && isRetainedBy([opts, ...lineageOf(resource).map(declaredOptionsOf)]);
    if (opts.id !== undefined || (!isNeeded && !isRetained) || lineageOf(resource).some((each) => warned.has(each)))
      return;
    warned.add(resource);
    const problem = isNeeded
      ? "seems to be a controller, or something that controllers run on. A destroy removes it before the guard can use it"
      : "is retained. A destroy forgets it before the guard can learn that it must stay";
    await pulumi.log.warn(
      `${name} is declared after this guard, and ${problem}. Move the guard down, below it.`,
      guard,
    );
  };
  transformLaterResources(guard, (args, isAfterCall) => {
    // The resource's outputs exist only once its constructor has returned.
    if (isAfterCall) queueMicrotask(() => void args.resource.urn.apply(() => check(args.resource, args)));
  });
}

/** Text that names the kind of every object that the resource installs. */
async function kindsIn(resource: pulumi.Resource): Promise<string> {
  const { resourceNames, resources } = resource as { resourceNames?: unknown; resources?: unknown };
  if (isOutput(resourceNames)) return Object.keys((await peek(resourceNames).promise()) ?? {}).join(" ");
  if (pulumi.CustomResource.isInstance(resource)) return typeOf(resource);
  if (isKubernetesResource(resource)) return (await membersOf(resource)).map((urn) => parseUrn(urn).type).join(" ");
  const objects = isOutput(resources) ? await peek(resources).promise() : undefined;
  return Array.isArray(objects) ? objects.map(({ kind }: { kind: string }) => kind).join(" ") : "";
}
