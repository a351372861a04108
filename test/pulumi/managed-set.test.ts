import fc from "fast-check";
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  claim,
  configMap,
  crd,
  deployment,
  ingress,
  loadBalancerService,
  manifest,
  namespace,
  statefulSet,
  toYaml,
  timedOut,
  until,
  useRig,
} from "../rig";
import {
  assertGone,
  fails,
  inventories,
  printedCommand,
  projectOf,
  redeclare,
  standing,
  succeeds,
  untilReached,
  UP,
} from "./declared";

const rig = useRig();

async function bystander(name) {
  const objects = [namespace(name), configMap({ name: "bystander", namespace: name })];
  await rig.api.apply(objects);
  return standing(rig, objects);
}

describe("destroying sets", { concurrency: 3 }, () => {
  it("[main] one set of three controllers, their users and namespaces, listed in any order, leaves an empty ledger", async () => {
    const driver = rig.csiDriver({ name: "platform.example.com", namespace: "platform", deleteMs: 300 });
    const balancers = rig.loadBalancerController({ name: "platform-lb", namespace: "platform", deleteMs: 300 });
    const operator = rig.operator({
      name: "platform-op",
      namespace: "platform",
      needsSecret: true,
      finalizeMs: 300,
      childOwner: "non-blocking",
      children: ({ metadata }) => [
        loadBalancerService({ name: metadata.name, className: balancers.loadBalancerClass }),
      ],
    });
    const standIns = [driver, balancers, operator];
    const objects = [
      namespace("platform"),
      namespace("tenant"),
      ...standIns.flatMap(({ manifests }) => manifests),
      statefulSet({ name: "db", namespace: "tenant", storageClass: driver.storageClass, replicas: 2 }),
      ingress({ name: "web", namespace: "tenant", className: balancers.ingressClass }),
      operator.resource({ name: "queue", namespace: "tenant" }),
    ];
    const [shuffled] = fc.sample(fc.shuffledSubarray(objects, { minLength: objects.length }), { seed: 11, numRuns: 1 });
    const untouched = await bystander("platform-neighbour");
    const project = await projectOf(
      rig,
      { platform: { yaml: toYaml(shuffled), volumes: "delete" } },
      { name: "platform" },
    );

    await project.up();
    assert.equal(driver.entries("mount").length, 2);
    await until(() => balancers.entries("load-balancer").length === 2 && operator.entries().length === 1);

    await succeeds(project.destroy());
    assert.deepEqual(
      standIns.flatMap((standIn) => standIn.entries()),
      [],
    );
    await assertGone(rig, objects);
    assert.deepEqual(await inventories(rig, "platform"), []);
    await untouched();
  });

  it("a set that depends on another goes first, completely, and nested parents are drained from the top", async () => {
    const below = { Fleet: "Site", Site: "Unit" };
    const operator = rig.operator({
      name: "nested",
      namespace: "nested",
      kinds: [{ kind: "Fleet" }, { kind: "Site" }, { kind: "Unit" }],
      finalizeMs: 500,
      recreate: "while-alive",
      children: ({ apiVersion, kind }) => (below[kind] ? [manifest(apiVersion, below[kind], { name: "one" })] : []),
    });
    const untouched = await bystander("nested");
    const proxy = await rig.proxy();
    const fleet = operator.resource({ kind: "Fleet", name: "one", namespace: "nested" });
    const sets = { operator: { objects: operator.manifests }, fleet: { objects: [fleet], after: ["operator"] } };
    const project = await projectOf(rig, sets, { name: "nested", env: { KUBECONFIG: proxy.kubeconfigPath } });
    await project.up();
    await until(() => operator.entries().length === 3);

    let heldWhenOperatorWent;
    proxy.hook = ({ method, path }) => {
      if (method === "DELETE" && /deployments|customresourcedefinitions|rbac/.test(path))
        heldWhenOperatorWent ??= operator.entries();
    };
    await succeeds(project.destroy());
    assert.deepEqual(heldWhenOperatorWent, []);
    assert.match(proxy.writes().find(({ method }) => method === "DELETE").path, /fleets\/one$/);
    assert.equal(operator.history().filter(({ action }) => action === "add").length, 3, "a child was made again");
    await assertGone(rig, operator.manifests);
    await untouched();
  });

  it("a stuck branch spares all that it may need while the others finish, and the next destroy resumes", async () => {
    const stuck = rig.operator({ name: "stuck", namespace: "stuck", needsSecret: true, forgets: () => true });
    const healthy = rig.operator({ name: "healthy", namespace: "stuck" });
    // A finalizer may rely on another controller in a way that the API does not show, so that one stays too.
    const needed = [
      namespace("stuck"),
      ...stuck.manifests,
      ...healthy.manifests.filter(({ kind }) => kind !== "CustomResourceDefinition"),
    ];
    const other = [...healthy.crds, healthy.resource({ name: "fine", namespace: "stuck" })];
    const widget = stuck.resource({ name: "held", namespace: "stuck" });
    const untouched = await bystander("stuck-neighbour");
    const project = await projectOf(rig, { stuck: { objects: [...needed, widget, ...other] } }, { name: "stuck" });
    await project.up();
    await until(() => stuck.entries().length === 1 && healthy.entries().length === 1);
    const spared = await standing(rig, needed);

    await timedOut(
      () => project.destroy([], { K8S_TEARDOWN_TIMEOUT: "20s" }),
      /Widget stuck\/held[^]*stuck\.example\.com\/cleanup/,
    );
    await spared();
    await assertGone(rig, other);
    const [{ data }] = await inventories(rig, "stuck");
    assert.match(data.conditions, /"Termination".*"Stalled".*Widget stuck\/held/);

    stuck.options.forgets = undefined;
    await succeeds(project.destroy());
    assert.deepEqual([...stuck.entries(), ...healthy.entries()], []);
    await assertGone(rig, needed);
    await untouched();
  });

  it("a stranger's claim or kept object refuses before the set's namespace or definition is touched", async () => {
    const definition = crd({ group: "refusing.example.com", kind: "Gadget" });
    const sets = {
      home: { objects: [namespace("refusing")], dependents: "delete" },
      kinds: { objects: [definition], dependents: "delete" },
    };
    const untouched = await bystander("refusing-neighbour");
    const project = await projectOf(rig, sets, { name: "refusing" });
    await project.up();
    const annotations = { "helm.sh/resource-policy": "keep" };
    const strangers = [
      claim({ name: "precious", namespace: "refusing", storageClass: "none" }),
      manifest("refusing.example.com/v1", "Gadget", { name: "kept", namespace: "refusing-neighbour", annotations }),
    ];
    await rig.api.apply(strangers);
    const objects = [namespace("refusing"), definition, ...strangers];
    const spared = await standing(rig, objects);

    const output = await fails(project.destroy());
    assert.match(output, /refusing\/precious/);
    assert.match(output, /refusing-neighbour\/kept/);
    await spared();

    await succeeds(project.destroy([], { K8S_TEARDOWN_VOLUMES: "delete", K8S_TEARDOWN_KEEP_MARKERS: "ignore" }));
    await assertGone(rig, objects);
    await untouched();
  });

  it("a create that was killed, and then one that failed, can still be destroyed", async () => {
    const untouched = await bystander("killed");
    const objects = [
      configMap({ name: "made", namespace: "killed" }),
      deployment({ name: "web", namespace: "killed" }),
    ];
    rig.crashLoop({ name: "web", namespace: "killed" });
    const project = await projectOf(rig, { killed: { objects } }, { name: "killed" });
    const up = project.pulumi(UP);
    await untilReached(up, async () =>
      (await inventories(rig, "killed"))[0]?.data.conditions?.includes("Replicas: 0/1"),
    );
    up.kill();
    await up;
    await succeeds(project.pulumi(["cancel", "--yes"]));

    redeclare(project, { killed: { objects, options: { customTimeouts: { create: "1s" } } } });
    assert.match(await fails(project.pulumi(UP)), /Not ready after 1s:\s+Deployment killed\/web: Replicas: 0\/1/);
    await succeeds(project.destroy());
    await assertGone(rig, objects);
    assert.deepEqual(await inventories(rig, "killed"), []);
    await untouched();
  });

  it("an update that drops a definition with live instances refuses, and its printed command abandons it", async () => {
    const untouched = await bystander("dropping");
    const definition = crd({ group: "dropping.example.com", kind: "Gadget" });
    const instance = manifest("dropping.example.com/v1", "Gadget", { name: "live", namespace: "dropping" });
    const config = configMap({ name: "stays", namespace: "dropping" });
    const project = await projectOf(
      rig,
      { kinds2: { objects: [definition, config], dependents: "delete" } },
      { name: "dropping" },
    );
    await project.up();
    await rig.api.apply(instance);
    const spared = await standing(rig, [definition, instance]);

    redeclare(project, { kinds2: { objects: [config], dependents: "delete" } });
    const output = await fails(project.pulumi(UP));
    assert.match(output, /Gadget dropping\/live/);
    assert.doesNotMatch(output, /=delete/);
    await succeeds(project.shell(printedCommand(output, "SKIP")));
    await succeeds(project.destroy());
    await assertGone(rig, [config]);
    await spared();
    await untouched();
  });
});
