import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { groupOf } from "../../provider/objects/object";
import { assertGone, standing } from "../pulumi/declared";
import { crd, namespace, ownedBy, snapshotCrds, startRig, statefulSet, until, type KubeObject, type Rig } from "../rig";
import { holds } from "../rig/stand-ins/controller";
import { PlatformController } from "../rig/stand-ins/platform-controller";
import { switchProfilesOff } from "../support/no-profiles";
import { driverOf, type Platform } from "../support/platforms/platform";
import { SHOP } from "../support/selecting";
import { liftBlock } from "../support/stand-in-cluster";
import { ids } from "../support/whole-cluster";
import { idOf } from "../support/worlds";
import { commandLine } from "./command-line";
import { assertResult, runEngine } from "./engine";

export const DRAIN = "delete --whole-cluster --context rig --yes";

interface SceneOptions {
  /** The pool that launches the application's node. The cluster then has no other kind of node. */
  pool?: string;
  /** Starts those of the rig's stand-ins that act as the platform's controllers, and gives the finalizers that they serve. */
  standIns?: (rig: Rig) => Promise<RegExp | void> | RegExp | void;
}

/** A control plane of its own, with the platform's objects and controllers, and an application with a mounted disk. */
export async function platformScene(t: TestContext, platform: Platform, options: SceneOptions = {}) {
  const rig = await startRig({ node: !options.pool });
  t.after(() => rig.stop());
  const scene = new PlatformScene(rig, platform, options.pool);
  await scene.setUp(options.standIns);
  return scene;
}

class PlatformScene {
  readonly command: ReturnType<typeof commandLine>;
  readonly driver: ReturnType<Rig["csiDriver"]>;
  /** The platform's own objects, which no teardown may touch. */
  readonly staying: KubeObject[];
  private readonly going: KubeObject[];
  private readonly controllers = new Map<string, PlatformController>();
  private readonly cleanUps = new Map<string, () => Promise<unknown>>();
  private readonly returning = new Map<KubeObject, PlatformController>();

  constructor(
    readonly rig: Rig,
    private readonly platform: Platform,
    private readonly pool?: string,
  ) {
    const { spared = [], known = [], deleted, awaited = [] } = platform;
    this.command = commandLine(rig);
    this.driver = rig.csiDriver(platform.driver);
    this.staying = [...driverOf(platform), ...spared, ...known];
    this.going = [...deleted, ...awaited];
  }

  async setUp(standIns: SceneOptions["standIns"]): Promise<void> {
    const { rig, platform } = this;
    const objects = [...this.staying, ...this.going];
    if (!this.pool) this.staying.push(await this.mark(platform.node.metadata.name));
    const namespaces = new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []));
    await rig.api.apply([...namespaces].map((name) => namespace(name)));
    await rig.api.apply(platform.driver.snapshots ? snapshotCrds() : [], crdsFor(objects));
    const served = await standIns?.(rig);
    for (const object of objects.filter(({ metadata }) => metadata.finalizers))
      if (!served?.test(object.metadata.finalizers[0])) this.serve(object);
    await this.create(objects);
  }

  controller(name: string): PlatformController {
    const hasPod = this.staying.some(({ kind, metadata }) => kind === "Deployment" && metadata.name === name);
    if (!this.controllers.has(name)) this.controllers.set(name, new PlatformController(this.rig.world, name, !hasPod));
    return this.controllers.get(name);
  }

  /** What the object's controller does before it removes its finalizer. While this throws, the object stays. */
  onFinalize(object: KubeObject, cleanUp: () => Promise<unknown>): void {
    this.cleanUps.set(idOf(object), cleanUp);
  }

  async putsBack(controller: string, ...objects: KubeObject[]): Promise<void> {
    for (const object of objects) {
      this.controller(controller).putsBack(await this.manifestOf(object));
      this.returning.set(object, this.controller(controller));
    }
  }

  /** The outcome of a drain that must be refused before any write. */
  async refusal(flags = "") {
    const proxy = await this.rig.proxy();
    const outcome = await this.command.json(`${DRAIN} ${flags} --kubeconfig ${proxy.kubeconfigPath}`);
    assert.deepEqual([outcome.exitCode, outcome.result, proxy.writes()], [1, "refused", []], JSON.stringify(outcome));
    return outcome;
  }

  async assertAsksOnlyAboutData(): Promise<void> {
    const { findings } = await this.refusal();
    assert.deepEqual([...new Set(findings.map(({ code }) => code))], ["data"], JSON.stringify(findings));
  }

  /** Drains with consent to lose data and no other. `meanwhile` gets the running command. */
  async assertDrains(meanwhile?: (command: ReturnType<Rig["run"]>) => Promise<void>): Promise<string> {
    const { rig } = this;
    const untouched = await standing(rig, this.staying);
    const proxy = await rig.proxy();
    const command = this.command.cli(`${DRAIN} --volumes delete --kubeconfig ${proxy.kubeconfigPath}`);
    await meanwhile?.(command);
    const { code, output } = await command;
    assert.deepEqual([code, rig.ledger.format()], [0, "(empty)"], output);
    assert.doesNotMatch(output, /^warning: (?!Kept )/m);
    // The command does the garbage collector's work, so it may delete what a deleted owner leaves. The rest is awaited.
    const { deleted, awaited = [] } = this.platform;
    for (const { apiVersion, kind, metadata } of awaited) {
      if (metadata.ownerReferences?.some(({ uid }) => ids(deleted).includes(uid))) continue;
      const path = `${await rig.api.collection(apiVersion, kind, metadata.namespace)}/${metadata.name}`;
      assert.ok(!proxy.writes().some((write) => write.path === path), `${path} was written to`);
    }

    for (const [object, { denials }] of this.returning)
      await until(async () => denials.get(idOf(object))?.includes("being torn down") || rig.api.exists(object));
    await assertGone(rig, this.going);
    await untouched();
    return output;
  }

  /** Fills the drained cluster again, and drains it with every consent and by the general rules alone. */
  async assertDrainsWithoutProfiles(): Promise<void> {
    const { rig, platform } = this;
    await liftBlock(rig);
    await this.create(this.going);
    const spared = this.staying.filter((one) => !platform.known?.includes(one));
    const untouched = await standing(rig, spared);
    const drain = (externalKinds = {}) => {
      const consent = { dependents: "delete", volumes: "delete", external: "delete", externalKinds } as const;
      const switchOn = switchProfilesOff();
      return runEngine(rig, { wholeCluster: {} }, { ...consent, skipsPatience: true }).finally(switchOn);
    };
    // Without a profile, a part of the cluster that shows a cloud's id is refused until the user says that it stays.
    let run = await drain();
    if (run.result === "refused")
      run = await drain(Object.fromEntries(run.findings.map(({ decision }) => [decision?.key, "keep"])));
    assertResult(run, "done");
    assert.equal(rig.ledger.format(), "(empty)", run.message);
    await untouched();
  }

  /** Makes these objects and the application, and waits until their controllers have done their work. */
  private async create(objects: KubeObject[]): Promise<void> {
    const { rig, driver, pool } = this;
    for (const object of objects) await rig.api.apply(await this.manifestOf(object));
    await rig.api.apply(statefulSet({ name: "db", ...SHOP, node: pool, storageClass: driver.storageClass }));
    for (const object of objects.filter(({ metadata }) => metadata.finalizers)) {
      const isServed = async () =>
        holds(await rig.api.get(object), object.metadata.finalizers[0]) &&
        (!this.going.includes(object) || rig.ledger.entries().some(({ about }) => about === idOf(object)));
      await until(isServed, { what: `the controller of ${idOf(object)}` });
    }
    await until(() => driver.entries("mount").length === 1);
    if (pool) await this.mark(pool);
  }

  /** Makes the node of that name one of the platform's. */
  private mark(name: string): Promise<KubeObject> {
    const { node } = this.platform;
    const { labels, annotations } = node.metadata;
    return this.rig.api.patch({ ...node, metadata: { name } }, { metadata: { labels, annotations }, spec: node.spec });
  }

  private serve(object: KubeObject): void {
    const { finalizers, managedFields } = object.metadata;
    const outside = ["Service", "Ingress"].includes(object.kind) ? "load-balancer" : "external";
    this.controller(managedFields[0].manager).finalizes(object, {
      finalizer: finalizers[0],
      entry: this.going.includes(object) ? outside : undefined,
      cleanUp: async () => void (await this.cleanUps.get(idOf(object))?.()),
    });
  }

  /** The object as its author writes it, with no finalizer yet and with its owners' real UIDs. */
  private async manifestOf(object: KubeObject): Promise<KubeObject> {
    const { namespace, ownerReferences: owners = [] } = object.metadata;
    const ownerReferences = await Promise.all(
      owners.map(async ({ apiVersion, kind, name, controller }) => {
        const owner = await this.rig.api.get({ apiVersion, kind, metadata: { name, namespace } });
        return { ...ownedBy(owner), controller };
      }),
    );
    const metadata = { ...object.metadata, ownerReferences, finalizers: undefined, managedFields: undefined };
    return { ...object, metadata };
  }
}

/** A CRD for each custom kind that comes without one. */
function crdsFor(objects: KubeObject[]): KubeObject[] {
  const isBuiltIn = (group: string) => /^([^.]*|(?!gateway\.)[\w.]+\.k8s\.io)$/.test(group);
  const definitions = objects.flatMap(({ apiVersion, kind, metadata }) => {
    const [group, version] = [groupOf(apiVersion), apiVersion.split("/")[1]];
    return isBuiltIn(group) ? [] : crd({ group, version, kind, scope: metadata.namespace ? "Namespaced" : "Cluster" });
  });
  return [...new Map(definitions.map((one) => [one.metadata.name, one])).values()];
}
