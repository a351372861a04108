import * as pulumi from "@pulumi/pulumi";
import type { ProgramView } from "../../provider/stack/program-view";
import type { TeardownArgs } from "../args";
import type { ComponentSetup, ResourceSetup } from "../component";
import { stackName } from "../owning";
import { isRemote, peek, toOutput, urnOf } from "../sdk/internals";
import { kubeconfigOf, partIdsOf, declaredPartsOf, type DeclaredPart } from "./cluster-parts";
import type { ResolvedConnection } from "./connection";
import type { EarlierResources } from "./earlier-resources";

/** What a `ClusterGuard` and a backstop both make of their arguments. */
export class GivenCluster {
  readonly connectionArgs: TeardownArgs;
  readonly storedArgs: object;
  readonly setup: ComponentSetup = { clusterKubeconfig: () => kubeconfigOf(this.cluster) };
  readonly dependsOn: pulumi.Output<pulumi.Resource[]>;
  private readonly cluster: pulumi.OutputInstance<unknown>;

  constructor(args: (TeardownArgs & { cluster: unknown }) | undefined) {
    const { cluster, dependents, deleteUnreachable, ...rest } = args ?? {};
    this.cluster = toOutput(cluster);
    const forgets = toOutput(deleteUnreachable).apply((value) => value ?? false);
    this.connectionArgs = { ...rest, deleteUnreachable: forgets } as TeardownArgs;
    // The provider refuses whatever is not a URN. The value itself is not passed on, since it may be a kubeconfig.
    const urn = this.cluster.apply((value) => (pulumi.Resource.isInstance(value) ? urnOf(value) : value && ""));
    this.storedArgs = { ...rest, dependents: dependents ?? "delete", cluster: pulumi.unsecret(urn) };
    // To depend on a local component is to wait for its later children too, and those may wait for the guard.
    this.dependsOn = this.cluster.apply((value) =>
      pulumi.CustomResource.isInstance(value) || (pulumi.Resource.isInstance(value) && isRemote(value)) ? [value] : [],
    );
  }

  /** The cluster's parts, and the URNs of what the connection comes from. */
  async read(
    resolved: Promise<ResolvedConnection>,
    earlier: EarlierResources,
  ): Promise<{ parts: DeclaredPart[]; connection: string[] }> {
    const { settings, providers } = await resolved;
    const origin = peek(toOutput([settings.kubeconfig, settings.context]));
    // Once the kubeconfig is known, the part of a component that makes it has been declared.
    await origin.promise();
    const connection = await Promise.all([...providers, ...(await origin.allResources())].map(urnOf));
    const parts = await declaredPartsOf(await peek(this.cluster).promise(), (component) => earlier.within(component));
    return { parts, connection };
  }

  /** The resource of a backstop. It checks no update, so its view tells of no other resource. */
  backstop(resolved: Promise<ResolvedConnection>, earlier: EarlierResources): ResourceSetup {
    const cluster = this.read(resolved, earlier);
    const isPreview = pulumi.runtime.isDryRun();
    const view: ProgramView = {
      stack: stackName(),
      isPreview,
      isWholeProgram: false,
      hasAllHeld: false,
      resources: [],
    };
    return {
      options: { dependsOn: this.dependsOn },
      properties: { __cluster: cluster.then(({ parts }) => partIdsOf(parts)) },
      program: async () => JSON.stringify({ ...view, cluster: await cluster }),
    };
  }
}
