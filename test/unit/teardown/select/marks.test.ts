// A finalizer says that a controller has an interest in an object. These tests say when that amounts to serving it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { topOwnerOf } from "../../../../provider/teardown/select/top-owner";
import type { KubeObject } from "../../../rig/api";
import { configMap, crd, manifest, namespace, rule, WRITE } from "../../../rig/manifests/basics";
import { ingress, loadBalancerService, service } from "../../../rig/manifests/networking";
import { inlineVolume } from "../../../rig/manifests/storage";
import { deployment, pod } from "../../../rig/manifests/workloads";
import { CONSENT, planOf, plansOf } from "../../../support/planning";
import { custom, disk, fatesOf, guardOf, setOf, SHOP, written } from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import { controller, idOf, ownedBy, widget, worldOf, type Objects } from "../../../support/worlds";

const may = (name: string, ...resources: string[]) => controller(name, [rule(["acme.io", ""], resources, WRITE)]);
const heldBy = (finalizer: string, author: string, object = widget("a")) =>
  written(object, { finalizers: { [finalizer]: author } });
const guarding = (install: KubeObject[], ...others: Objects) => fatesOf(guardOf(install), [install, ...others]).join();
const causeFor = (install: KubeObject[], ...others: Objects) =>
  planOf(guardOf(install), CONSENT, install, ...others).plan.refusals.map(({ cause }) => /only marks/.test(cause));

describe("a finalizer from another domain than the kind's", () => {
  test("is the controller's own if that has the only right on the status, or is seen to write it", () => {
    assert.equal(guarding(may("gizmo", "widgets/status"), heldBy("other.io/x", "kopf")), "delete Widget shop/a");
    const reconciled = written(widget("a"), { finalizers: { "other.io/x": "gizmo" }, status: "gizmo" });
    assert.equal(guarding(may("gizmo", "widgets"), reconciled), "delete Widget shop/a");
  });

  test("is only a mark if the controller has a plain right, or shares the kind with a workload that stays", () => {
    const marked = heldBy("other.io/x", "gizmo");
    assert.deepEqual(causeFor(may("gizmo", "widgets"), marked), [true]);
    assert.deepEqual(causeFor(may("gizmo", "widgets/status"), may("neighbour", "widgets/status"), marked), [true]);
  });
});

test("a finalizer from the kind's own domain is no mark, unless another workload serves the kind", () => {
  assert.equal(guarding(may("gizmo", "widgets"), heldBy("acme.io/x", "gizmo")), "delete Widget shop/a");
  const served = written(widget("a"), { finalizers: { "acme.io/x": "gizmo" }, status: "neighbour" });
  assert.deepEqual(causeFor(may("gizmo", "widgets"), may("neighbour", "widgets"), served), [true]);
});

test("a finalizer on a built-in object is a mark, even for a workload that reports on Ingresses", () => {
  const install = controller("gizmo", [rule(["", "networking.k8s.io"], ["configmaps", "ingresses/status"], WRITE)]);
  assert.deepEqual(causeFor(install, heldBy("acme.io/x", "gizmo", configMap({ name: "c", ...SHOP }))), [true]);
});

test("a balancer is not deleted for a workload's name and right alone", () => {
  const install = may("balancer", "services/status");
  assert.equal(
    guarding(install, heldBy("cloud.io/x", "manager", loadBalancerService({ name: "web", ...SHOP }))),
    "refuse Service shop/web",
  );
});

describe("a balancer of a class that has no object in the install", () => {
  const install = controller("operator", [
    rule(
      ["", "networking.k8s.io", "gateway.networking.k8s.io"],
      ["services/status", "ingresses/status", "gateways/status"],
      WRITE,
    ),
    rule("tailnet.com", "connectors/status", WRITE),
  ]);
  const finalized = (object: KubeObject) => heldBy("tailnet.com/finalizer", "operator", object);
  const serviceOf = (loadBalancerClass: string) =>
    finalized(service({ name: "web", ...SHOP, spec: { type: "LoadBalancer", loadBalancerClass } }));

  test("is the controller's if the class has its project's name, or that of its IngressClass", () => {
    const own = manifest(
      "networking.k8s.io/v1",
      "IngressClass",
      { name: "mesh" },
      { spec: { controller: "tailnet.com/ingress" } },
    );
    assert.equal(guarding(install, serviceOf("tailnet")), "delete Service shop/web");
    assert.equal(guarding(install, serviceOf("mesh"), own), "delete Service shop/web");
  });

  test("is the controller's if the class spells its domain backwards, or is named after its operator", () => {
    for (const name of ["com.tailnet/bgp", "tailnet-operator"])
      assert.equal(guarding(install, serviceOf(name)), "delete Service shop/web", name);
    for (const name of ["com.other/tailnet", "other-operator", "com"])
      assert.equal(guarding(install, serviceOf(name)), "refuse Service shop/web", name);
  });

  test("is the controller's if its GatewayClass names a controller of that project", () => {
    const gateway = finalized(
      custom("Gateway.gateway.networking.k8s.io", "web", {}, { spec: { gatewayClassName: "edge" } }),
    );
    const classOf = (controllerName: string) =>
      manifest("gateway.networking.k8s.io/v1", "GatewayClass", { name: "edge" }, { spec: { controllerName } });
    assert.equal(guarding(install, gateway, classOf("tailnet.com/gateway")), "delete Gateway shop/web");
    assert.equal(guarding(install, gateway, classOf("other.io/gateway")), "refuse Gateway shop/web");
  });

  test("is refused if the class is another project's, and the refusal does not claim proof", () => {
    const { said } = planOf(guardOf(install), CONSENT, install, serviceOf("other.io/lb"));
    assert.match(said, /operator seems to serve[^]*nothing proves/);
  });
});

test("a CSI sidecar's finalizer is left to the driver's own rules", () => {
  const [data, volume] = disk("data", "disk.io");
  assert.equal(
    guarding(may("gizmo", "persistentvolumes"), data, heldBy("external-attacher/disk-io", "gizmo", volume)),
    "",
  );
});

describe("a mark is expected to go with an object", () => {
  const team = heldBy("acme.io/mark", "gizmo", namespace("team"));
  const inTeam = widget("a", "team");
  const fateOfTeam = (install: KubeObject[], ...others: Objects) =>
    fatesOf({ install: guardOf(install).install, served: { groups: ["acme.io"] } }, [install, team, ...others]).find(
      (fate) => fate.endsWith("team"),
    );

  test("whose finalizer or status the marking controller serves, and with no other", () => {
    const plain = may("gizmo", "widgets", "namespaces");
    assert.equal(fateOfTeam(plain, heldBy("acme.io/x", "gizmo", inTeam)), "leave Namespace team");
    assert.equal(fateOfTeam(plain, inTeam), "refuse Namespace team");
    assert.equal(
      fateOfTeam(plain, may("neighbour", "widgets"), heldBy("acme.io/x", "neighbour", inTeam)),
      "refuse Namespace team",
    );
  });

  test("that still exists", () => {
    const install = may("gizmo", "widgets", "namespaces");
    const cause = terminating(heldBy("acme.io/x", "gizmo", inTeam));
    const child = terminating(configMap({ name: "c", namespace: "team", ...ownedBy(cause) }), "foregroundDeletion");
    const definition = crd({ group: "acme.io", kind: "Widget" });
    const rounds = plansOf(
      guardOf(install),
      CONSENT,
      worldOf(install, definition, team, cause, child),
      worldOf(install, definition, team, child),
    );
    assert.deepEqual(
      rounds.map(({ refusals }) => refusals),
      [[], ["in-use: Namespace team"]],
    );
  });
});

test("a mark is not expected to go with what was made for the marked object", () => {
  const exposed = heldBy("acme.io/mark", "gizmo", service({ name: "web", ...SHOP }));
  const made = heldBy("acme.io/x", "gizmo", custom("Widget.acme.io", "a", ownedBy(exposed)));
  assert.match(guarding(may("gizmo", "widgets/status", "services"), exposed, made), /refuse Service shop\/web/);
});

test("a dashboard with equal rights does not serve a finalizer that it wrote along with the spec", () => {
  const object = written(widget("a"), { finalizers: { "acme.io/x": "portal" }, spec: "portal", status: "manager" });
  assert.equal(
    guarding(may("gizmo", "widgets/status"), may("portal", "widgets/status"), object),
    "refuse Widget shop/a",
  );
});

test("a volume is not refused over a finalizer that a second install may remove", () => {
  const [data, volume] = disk("data", "disk.io");
  const podSpec = { containers: [{ name: "manager", image: "acme/volumes" }] };
  const twins = ["blue", "green"].map((name) => controller(name, [rule("", "persistentvolumes", WRITE)], { podSpec }));
  assert.equal(guarding(twins[0], twins[1], data, heldBy("acme.io/x", "manager", volume)), "");
});

test("an object that is going, and that another workload may serve, is only waited for", () => {
  const install = may("blue", "widgets/status");
  const { groups } = planOf(
    guardOf(install),
    CONSENT,
    install,
    may("green", "widgets/status"),
    terminating(heldBy("acme.io/x", "manager")),
  ).plan;
  assert.deepEqual(
    groups.map(({ action, ours }) => [action, ours]),
    [["wait", false]],
  );
});

test("a second install that stays keeps an object from being selected by its status", () => {
  const served = written(widget("a"), { status: "manager" });
  assert.equal(guarding(may("blue", "widgets/status"), may("green", "widgets/status"), served), "");
});

test("a refusal over a built-in object advises naming its finalizer, and no CRD", () => {
  const held = heldBy("edge.io/x", "manager", ingress({ name: "web", ...SHOP }));
  const [{ advice }] = planOf(
    { served: { classes: { ingress: ["edge"], loadBalancer: [], gateway: [] } } },
    CONSENT,
    held,
  ).plan.refusals;
  assert.match(advice[0].text, /name them with --finalizer edge.io\/x \(/);
});

describe("the climb to a top owner", () => {
  const DRIVER = { served: { drivers: ["disk.io"] } };
  const mounting = (...owners: KubeObject[]) =>
    pod({ name: "p", ...SHOP, volumes: [inlineVolume("disk.io")], ...ownedBy(...owners) });
  const database = custom("Database.db.io", "main");

  test("passes from one custom resource that runs on a pod to the next", () => {
    const part = custom("Widget.acme.io", "a", ownedBy(database));
    assert.deepEqual(fatesOf(DRIVER, [database, part, mounting(part)]), ["delete Database shop/main"]);
  });

  test("is not put in doubt by an owner that is known to be gone", () => {
    const app = deployment({ name: "app", ...SHOP });
    assert.deepEqual(fatesOf(DRIVER, [widget("other"), app, mounting(app, widget("gone"))]), ["delete Pod shop/p"]);
  });

  test("stops below the owner of a workload that alone may write the object's status, and not for a plain right", () => {
    const provider = custom("Provider.acme.io", "p", { namespace: undefined });
    const object = heldBy("cleanup", "kopf", custom("Widget.acme.io", "a", ownedBy(provider)));
    const topWith = (resource: string) => {
      const world = worldOf(
        provider,
        object,
        controller("gizmo", [rule("acme.io", resource, WRITE)], ownedBy(provider)),
      );
      return topOwnerOf(world, world.byUid(idOf(object))!, { isOffLimits: () => false, isServed: () => true }).top.kind;
    };
    assert.deepEqual([topWith("widgets/status"), topWith("widgets")], ["Widget", "Provider"]);
  });

  test("makes dependents of an owner and its child in a namespace that is a target", () => {
    const child = heldBy("acme.io/x", "gizmo", custom("Widget.acme.io", "a", ownedBy(database)));
    const shop = namespace("shop");
    const { groups } = planOf(setOf(shop), CONSENT, shop, database, child).plan;
    assert.deepEqual(groups.flatMap(({ members }) => members.map(({ role, reason }) => `${role} ${reason}`)).slice(1), [
      "dependent is in namespace shop",
      "dependent is in namespace shop",
    ]);
  });
});
