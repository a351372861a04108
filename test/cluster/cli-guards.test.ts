import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import {
  crd,
  gateway,
  gatewayCrds,
  ingress,
  loadBalancerService,
  manifest,
  namespace,
  ownedBy,
  service,
  toYaml,
  until,
  useRig,
} from "../rig";
import { commandLine } from "./command-line";
import { assertAlive, assertGone } from "./engine";

const rig = useRig();
const { cli, json } = commandLine(rig);

/** The objects that `plan` would send a DELETE for. */
async function deletedBy(target: string, options?): Promise<string[]> {
  const { stages, exitCode, refusals } = await json(`plan ${target} --dependents delete`, options);
  assert.equal(exitCode, 0, JSON.stringify(refusals));
  const steps = stages.flatMap(({ steps }) => steps).filter(({ action }) => action === "delete");
  return steps.map(({ object }) => `${object.kind} ${object.name}`).sort();
}

async function assertDeletes(target: string): Promise<void> {
  const { code, output } = await cli(`delete ${target} --dependents delete --yes`);
  assert.equal(code, 0, output);
}

// Each test adds a CRD, and a plan for a finalizer is refused if kinds keep appearing as it scans. So they take turns.
describe("a guard's target on the command line", () => {
  before(() => rig.api.apply(gatewayCrds()));

  test("names an operator's objects in five ways, and spares the operator and a foreign owner", async () => {
    const here = { namespace: "shop" };
    const operator = await rig.install(rig.operator({ name: "acme", namespace: "acme-system" }));
    const [, owner] = await rig.api.apply(namespace("shop"), service({ name: "web", ...here }));
    const widgets = await rig.api.apply(
      operator.resource({ name: "free", ...here }),
      operator.resource({ name: "owned", ...here, ownerReferences: [ownedBy(owner)] }),
    );
    await until(() => operator.entries().length === 2);

    const address = "--controller deployment/acme-system/acme";
    const targets = [
      address,
      "--controller -",
      `--api-group ${operator.group}`,
      `--crd widgets.${operator.group}`,
      `--finalizer '${operator.group}/*'`,
    ];
    for (const target of targets) {
      const input = target.endsWith("-") ? toYaml(operator.manifests) : undefined;
      assert.deepEqual(await deletedBy(target, { input }), ["Widget free", "Widget owned"], target);
    }
    const misspelled = await cli(`plan ${address}x`);
    assert.deepEqual([misspelled.code, /acme-system\/acmex does not exist/.test(misspelled.output)], [2, true]);

    // As `helm get manifest` prints a chart that leaves the namespace to Helm, and has its CRDs in the folder crds.
    const unplaced = operator.manifests
      .filter(({ kind }) => kind !== "CustomResourceDefinition")
      .map((each) => ({ ...each, metadata: { ...each.metadata, namespace: undefined } }));
    const input = toYaml(unplaced);
    const lost = await cli("delete --controller - --dependents delete --yes", { input });
    assert.equal(lost.code, 2, lost.output);
    const [added] = /--controller \S+\/acme-system\/acme/.exec(lost.output);
    assert.deepEqual(await deletedBy(`--controller - ${added}`, { input }), ["Widget free", "Widget owned"]);
    const uninstalled = await cli("plan --controller -", { input: input.replaceAll("name: acme", "name: gone") });
    assert.deepEqual([uninstalled.code, /default\/gone does not exist/.test(uninstalled.output)], [2, true]);

    await assertDeletes(address);
    assert.deepEqual(operator.entries(), []);
    await assertGone(rig, widgets);
    await assertAlive(rig, owner, operator.manifests);
  });

  test("says that a finalizer with no controller will be released, if that is asked for", async () => {
    const held = manifest("lone.example.com/v1", "Gadget", {
      name: "a",
      namespace: "default",
      finalizers: ["lone.example.com/x"],
    });
    await rig.api.apply(crd({ group: "lone.example.com", kind: "Gadget" }), held);
    const plan = async (flags = "") => (await cli(`plan gadget.lone.example.com/a ${flags}`)).output;
    await until(async () => /the delete will not finish/.test(await plan()));
    const releasing = await plan("--release-finalizer lone.example.com/x");
    assert.match(releasing, /lone\.example\.com\/x will be released from each object that has been terminating for 1m/);
    assert.doesNotMatch(releasing, /will not finish/);
  });

  test("names load balancers by class, and spares an Ingress that is older than the default class", async () => {
    const here = { namespace: "front" };
    const [, old] = await rig.api.apply(namespace("front"), ingress({ name: "old", ...here }));
    const options = { name: "edge", namespace: "edge-system", gateways: true, gatewayOwner: "none" } as const;
    const controller = await rig.install(rig.loadBalancerController(options));
    const annotations = { "ingressclass.kubernetes.io/is-default-class": "true" };
    await rig.api.patch(manifest("networking.k8s.io/v1", "IngressClass", { name: "edge" }), {
      metadata: { annotations },
    });
    const [balancer, ...drained] = await rig.api.apply(
      loadBalancerService({ name: "tcp", ...here, className: controller.loadBalancerClass }),
      ingress({ name: "web", ...here, className: "edge" }),
      gateway({ name: "api", ...here, className: "edge" }),
    );
    await until(() => controller.entries("load-balancer").length === 3);

    const all = await deletedBy("--load-balancers");
    for (const name of ["Gateway api", "Ingress old", "Ingress web", "Service tcp"])
      assert.ok(all.includes(name), name);
    assert.ok((await deletedBy(`--load-balancer-class ${controller.loadBalancerClass}`)).includes("Service tcp"));

    await assertDeletes("--load-balancers --ingress-class edge --gateway-class edge");
    assert.equal(controller.entries().length, 1);
    await assertGone(rig, drained);
    await assertAlive(rig, old, balancer, controller.manifests);
  });
});
