import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import type { LoadBalancerController, LoadBalancerOptions } from "../rig";
import { gateway, gatewayCrds, ingress, loadBalancerService, namespace, service, until, useRig } from "../rig";
import { assertAlive, assertGone, assertResult, named, refsOf, runEngine } from "./engine";

const rig = useRig();
const DELETE = { dependents: "delete" } as const;
const NO_CLASSES = { ingress: [], loadBalancer: [], gateway: [] };

/** A controller that takes a while to delete a balancer, and an empty namespace `name` for its users. */
async function controllerFor(name: string, options: Partial<LoadBalancerOptions> = {}) {
  await rig.api.apply(namespace(name));
  return rig.install(rig.loadBalancerController({ name, namespace: `${name}-system`, deleteMs: 1500, ...options }));
}

const holding = (controller: LoadBalancerController, count: number) =>
  until(() => controller.entries().length === count, { what: `${count} entries of ${controller.name}` });

describe("load balancers", { concurrency: 5 }, () => {
  before(() => rig.api.apply(gatewayCrds()));

  test("are not deleted while their controller is scaled to zero, and go once it runs again", async () => {
    const controller = await controllerFor("stopped");
    const className = controller.loadBalancerClass;
    const balancers = await rig.api.apply(loadBalancerService({ name: "web", namespace: "stopped", className }));
    await holding(controller, 1);
    const workload = controller.manifests.find(({ kind }) => kind === "Deployment");
    await rig.api.patch(workload, { spec: { replicas: 0 } });
    const guard = { served: { classes: { ...NO_CLASSES, loadBalancer: [className] } } };

    const refused = await runEngine(rig, guard, DELETE);
    assertResult(refused, "refused", "controller-scaled-down");
    assert.match(refused.message, /scale deployment.apps\/stopped -n stopped-system --replicas=1/);
    await assertAlive(rig, balancers);

    await rig.api.patch(workload, { spec: { replicas: 1 } });
    assertResult(await runEngine(rig, guard, DELETE), "done");
    assert.deepEqual(controller.entries(), []);
  });

  test("leave their shared group if they are deleted together, and not if the last goes alone", async () => {
    const controller = await controllerFor("shared");
    const className = controller.loadBalancerClass;
    const balancers = ["a", "b"].map((name) => loadBalancerService({ name, namespace: "shared", className }));
    const groupAfter = async (deleteThem) => {
      await rig.api.apply(balancers);
      await holding(controller, 2);
      await deleteThem();
      await rig.api.gone(...balancers);
      return controller.hasSharedGroup;
    };
    // Neither balancer goes before the controller can see both deletions, however far apart they reach it.
    const deleteTogether = async () => {
      const { deleteMs } = controller.options;
      controller.options.deleteMs = Infinity;
      await Promise.all(balancers.map((one) => rig.api.delete(one)));
      await until(() => balancers.every((one) => rig.world.mirror.find(one).metadata.deletionTimestamp));
      controller.options.deleteMs = deleteMs;
    };
    assert.equal(await groupAfter(deleteTogether), true);
    const guard = { served: { classes: { ...NO_CLASSES, loadBalancer: [className] } } };
    assert.equal(await groupAfter(async () => assertResult(await runEngine(rig, guard, DELETE), "done")), false);
  });

  for (const owner of ["non-blocking", "none"] as const) {
    test(`[main] a Gateway's Service is gone before the guard returns (owner reference: ${owner})`, async () => {
      const name = `gateway-${owner}`;
      const controller = await controllerFor(name, { gateways: true, gatewayOwner: owner });
      await rig.api.apply(gateway({ name: "edge", namespace: name, className: controller.gatewayClass }));
      await holding(controller, 1);
      const bystanders = await rig.api.apply(gateway({ name: "other", namespace: name, className: "other" }));
      const classes = { ...NO_CLASSES, gateway: [controller.gatewayClass] };
      assertResult(await runEngine(rig, { served: { classes } }, DELETE), "done");
      assert.deepEqual(controller.entries(), []);
      await assertAlive(rig, bystanders, controller.manifests);
    });

    test(`a custom resource's Service is gone before the guard returns (owner reference: ${owner})`, async () => {
      const name = `generated-${owner}`;
      const controller = await controllerFor(name, { deleteMs: 4000 });
      const children = () => [loadBalancerService({ name: "front", className: controller.loadBalancerClass })];
      const operator = await rig.install(
        rig.operator({ name: `${name}-operator`, namespace: name, children, childOwner: owner }),
      );
      const [widget] = await rig.api.apply(operator.resource({ name: "w", namespace: name }));
      await holding(controller, 1);
      if (owner === "none") {
        // Nothing leads from the Service to its parent, so the parent's deletion is what Pulumi did just before.
        await rig.api.delete(widget);
        const classes = { ...NO_CLASSES, loadBalancer: [controller.loadBalancerClass] };
        assertResult(await runEngine(rig, { served: { classes } }), "done");
      } else {
        assertResult(await runEngine(rig, { served: { groups: [operator.group] } }, DELETE), "done");
      }
      assert.deepEqual([...controller.entries(), ...operator.entries()], []);
    });
  }

  test("a Service that nothing ties to its custom resource is waited for when all go at once", async () => {
    const controller = await controllerFor("untied");
    const children = () => [loadBalancerService({ name: "front", className: controller.loadBalancerClass })];
    const operator = await rig.install(
      rig.operator({ name: "untied-operator", namespace: "untied", children, childOwner: "none" }),
    );
    const widgets = await rig.api.apply(operator.resource({ name: "w", namespace: "untied" }));
    await holding(controller, 1);
    assertResult(await runEngine(rig, named(controller.manifests, operator.manifests, widgets)), "done");
    assert.deepEqual([...controller.entries(), ...operator.entries()], []);
  });

  test("an Ingress's bindings go with it, and another class's Ingress stays", async () => {
    const controller = await controllerFor("bindings");
    const [web, ...bystanders] = await rig.api.apply(
      ingress({ name: "web", namespace: "bindings", className: controller.ingressClass }),
      ingress({ name: "other", namespace: "bindings", className: "bindings-internal" }),
      service({ name: "web", namespace: "bindings" }),
    );
    await holding(controller, 2);
    const classes = { ...NO_CLASSES, ingress: [controller.ingressClass] };
    assertResult(await runEngine(rig, { served: { classes } }, DELETE), "done");
    assert.deepEqual(controller.entries(), []);
    await assertGone(rig, web);
    await assertAlive(rig, bystanders);
  });

  test("[main] classes and the controller outlive their users when all go at once", async () => {
    const controller = await controllerFor("together", { gateways: true, gatewayOwner: "none" });
    const at = { namespace: "together" };
    const users = await rig.api.apply(
      ingress({ ...at, name: "web", className: controller.ingressClass }),
      gateway({ ...at, name: "edge", className: controller.gatewayClass }),
      loadBalancerService({ ...at, name: "tcp", className: controller.loadBalancerClass }),
    );
    await holding(controller, 4);
    assertResult(await runEngine(rig, named(controller.manifests, users), DELETE), "done");
    assert.deepEqual(controller.entries(), []);
    await assertGone(rig, users, controller.manifests);
  });

  test("a Service that the controller has not finalized yet counts", async () => {
    const controller = await controllerFor("unadopted", { adoptMs: 600_000 });
    const className = controller.loadBalancerClass;
    const fresh = await rig.api.apply(loadBalancerService({ name: "fresh", namespace: "unadopted", className }));
    const target = { served: { classes: { ...NO_CLASSES, loadBalancer: [className] } } };
    const refused = await runEngine(rig, target);
    assertResult(refused, "refused", "in-use");
    assert.deepEqual(refused.findings[0].objects, refsOf(fresh));
    assertResult(await runEngine(rig, target, DELETE), "done");
    await assertGone(rig, fresh);
  });

  test("with no class named, every balancer within the bound goes, and no other Service", async () => {
    const controller = await controllerFor("classless", { classless: true });
    const [, plain, outside] = await rig.api.apply(
      loadBalancerService({ name: "cloud", namespace: "classless" }),
      service({ name: "plain", namespace: "classless" }),
      loadBalancerService({ name: "outside", namespace: "default", className: "example.org/other" }),
    );
    await holding(controller, 1);
    const bound = { namespaces: ["classless"], outOfScope: "ignore" } as const;
    assertResult(await runEngine(rig, { served: { classes: "all" } }, { ...DELETE, ...bound }), "done");
    assert.deepEqual(controller.entries(), []);
    await assertAlive(rig, plain, outside);
  });
});
