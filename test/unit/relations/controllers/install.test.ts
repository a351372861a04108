import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { installOf } from "../../../../provider/relations/controllers/install";
import { dependentsOf, servedBy } from "../../../../provider/teardown/select/finders/index";
import type { KubeObject } from "../../../rig/api";
import { crd, grant, manifest, READ, rule, serviceAccount, WRITE } from "../../../rig/manifests/basics";
import { csiDriverInstall } from "../../../rig/manifests/csi-driver-install";
import { loadBalancerInstall } from "../../../rig/manifests/load-balancer-install";
import { gateway, gatewayCrds, ingress, loadBalancerService } from "../../../rig/manifests/networking";
import { claim, inlineVolume, storageClass } from "../../../rig/manifests/storage";
import { daemonSet, deployment, pod } from "../../../rig/manifests/workloads";
import { controller, finalized, idOf, widget, worldOf, type Objects } from "../../../support/worlds";

/** What a guard on that install may delete. */
function selectedBy(install: KubeObject[], ...others: Objects): string[] {
  const world = worldOf(install, ...others);
  const given = new Set(install.map((one) => world.byUid(idOf(one))!));
  const dependents = dependentsOf(world, [servedBy(world, installOf(world, given, { leaving: false }))]);
  return [...new Set(dependents.flatMap(({ object, weak }) => (weak ? [] : object.uid)))].sort();
}

const at = { namespace: "shop" };
const definition = crd({ group: "acme.io", kind: "Widget" });
const instance = finalized(widget("w"), "acme.io/cleanup");
const status = rule("acme.io", "widgets/status", "update");

describe("custom resources", () => {
  test("are selected by a CRD in the install", () => {
    assert.deepEqual(selectedBy([definition], instance, widget("w", "other", "other.io")), ["Widget shop/w"]);
  });

  for (const subresource of ["status", "finalizers"]) {
    test(`of a CRD installed apart are selected by a right on their ${subresource}`, () => {
      const install = controller("acme", [rule("acme.io", `widgets/${subresource}`, "update")]);
      const administrator = controller("sync", [rule("*", "*", "*")]);
      assert.deepEqual(selectedBy(install, definition, instance, administrator), ["Widget shop/w"]);
    });
  }

  const weak = {
    "a wildcard group and resource": [rule("*", "*", "*")],
    "a wildcard subresource": [rule("acme.io", ["*/status", "*/finalizers"], "*")],
    "a wildcard group": [rule("*", "widgets/status", "update")],
    "the right to create them and read their status": [
      rule("acme.io", "widgets", WRITE),
      rule("acme.io", "widgets/status", READ),
    ],
    "a right on one of them by name": [{ ...status, resourceNames: ["w"] }],
  };
  for (const [title, rules] of Object.entries(weak)) {
    test(`are not selected by ${title}`, () => {
      assert.deepEqual(selectedBy(controller("acme", rules), definition, instance), []);
    });
  }

  test("are not selected by a role that is bound to no workload of the install", () => {
    const editors = grant({ name: "editor" }, [status], { kind: "Group", name: "people" });
    assert.deepEqual(selectedBy([...controller("acme", []), ...editors], definition, instance), []);
  });

  test("are not selected beside a second install of the controller", () => {
    assert.deepEqual(selectedBy(controller("blue", [status]), controller("green", [status]), definition, instance), []);
  });

  test("are selected beside an agent that runs under the install's own account", () => {
    const agent = daemonSet({ name: "agent", namespace: "system", account: "acme" });
    assert.deepEqual(selectedBy(controller("acme", [status]), agent, definition, instance), ["Widget shop/w"]);
  });

  test("are selected only in its own namespace by an install for one namespace", () => {
    const installIn = (namespace: string) => [
      serviceAccount({ name: "acme", namespace }),
      ...grant({ name: "acme", namespace }, [status], { kind: "ServiceAccount", name: "acme", namespace }),
      deployment({ name: "acme", namespace, account: "acme" }),
    ];
    const others = [definition, instance, widget("w", "blog"), widget("w", "unserved")];
    assert.deepEqual(selectedBy(installIn("shop"), installIn("blog"), others), ["Widget shop/w"]);
  });
});

describe("load balancers", () => {
  const ingressClass = (name: string) => manifest("networking.k8s.io/v1", "IngressClass", { name });
  const ingressStatus = [rule("networking.k8s.io", "ingresses/status", "update")];
  const args = ["--ingress-class=public"];
  const users = ["public", "internal"].map((name) => ingress({ ...at, name, className: name }));

  test("are selected by class, and by no right on their kinds", () => {
    const install = loadBalancerInstall({ name: "lb", namespace: "system", gateways: true });
    const of = (name: string, balancerClass: string) => [
      ingress({ ...at, name, className: name }),
      gateway({ ...at, name, className: name }),
      finalized(loadBalancerService({ ...at, name, className: balancerClass }), "service.lb.example.com/x", "lb"),
    ];
    const others = [...of("lb", "service.lb.example.com/nlb"), ...of("other", "example.org/other")];
    assert.deepEqual(selectedBy([...install, ...gatewayCrds()], others), [
      "Gateway shop/lb",
      "Ingress shop/lb",
      "Service shop/lb",
    ]);
  });

  test("are not selected by an issuer's right on their finalizers", () => {
    const rules = [
      rule(
        ["networking.k8s.io", "gateway.networking.k8s.io"],
        ["ingresses/finalizers", "gateways/finalizers"],
        "update",
      ),
    ];
    assert.deepEqual(selectedBy(controller("issuer", rules), users, gatewayCrds(), gateway({ ...at, name: "g" })), []);
  });

  test("are selected by the class flag of an add-on's workload", () => {
    assert.deepEqual(selectedBy(controller("proxy", ingressStatus, { args }), users), ["Ingress shop/public"]);
  });

  test("are not selected by the flag of a workload that only reads them", () => {
    assert.deepEqual(
      selectedBy(controller("dns", [rule("networking.k8s.io", "ingresses", READ)], { args }), users),
      [],
    );
  });

  test("of the first install are not selected by a second that kept the default flag", () => {
    const second = controller("second", ingressStatus, { args });
    assert.deepEqual(selectedBy([...second, ingressClass("internal")], users), ["Ingress shop/internal"]);
    assert.deepEqual(selectedBy(second, controller("first", ingressStatus, { args }), users), []);
  });

  test("do not select what only a label says was generated for them", () => {
    const install = [manifest("gateway.networking.k8s.io/v1", "GatewayClass", { name: "edge" })];
    const labels = { "gateway.acme.io/owning-gateway-name": "g", "gateway.acme.io/owning-gateway-namespace": "shop" };
    const others = [
      gateway({ ...at, name: "g", className: "edge" }),
      loadBalancerService({ name: "generated", namespace: "system", labels }),
      loadBalancerService({ ...at, name: "metrics", labels, spec: { type: "ClusterIP" } }),
      deployment({ ...at, name: "app", labels: { "gateway.acme.io/stack-name": "g" } }),
    ];
    assert.deepEqual(selectedBy(install, others), ["Gateway shop/g"]);
  });
});

describe("volumes", () => {
  const driver = csiDriverInstall({ name: "disk.csi.acme.io", namespace: "system" });
  const users = [
    claim({ ...at, name: "data", storageClass: "disk-csi-acme-io" }),
    pod({ ...at, name: "inline", volumes: [inlineVolume("secret-store.csi.acme.io")] }),
    manifest("storage.k8s.io/v1", "CSIDriver", { name: "secret-store.csi.acme.io" }),
  ];
  const mounting = (paths: string[], args: string[] = []) =>
    controller("agent", [], { args, volumes: paths.map((path) => ({ name: "host", hostPath: { path } })) });

  for (const kind of ["CSIDriver", "DaemonSet"]) {
    test(`are selected by the driver's ${kind} alone`, () => {
      const install = driver.filter((one) => one.kind === kind);
      const rest = driver.filter((one) => one.kind !== kind);
      assert.deepEqual(selectedBy(install, rest, users), ["PersistentVolumeClaim shop/data"]);
    });
  }

  test("are selected by a plugin folder that abbreviates the driver's name", () => {
    const install = mounting(["/var/lib/kubelet/plugins/csi-secret-store/", "/var/lib/kubelet/plugins_registry"]);
    assert.deepEqual(selectedBy(install, driver, users), ["Pod shop/inline"]);
  });

  test("are not selected by an agent that mounts kubelet's folders and has plugins of its own", () => {
    const install = mounting(["/var/lib/kubelet/pods", "/var/lib/kubelet/plugins"], ["--load=/etc/plugins/disk"]);
    assert.deepEqual(selectedBy(install, driver, users), []);
  });

  test("are not selected by an application's own StorageClass, or by rights on claims", () => {
    const fast = storageClass({ name: "fast", provisioner: "disk.csi.acme.io" });
    const install = [fast, ...controller("app", [rule("", ["persistentvolumeclaims", "pods/status"], WRITE)])];
    assert.deepEqual(selectedBy(install, driver, users), []);
  });
});
