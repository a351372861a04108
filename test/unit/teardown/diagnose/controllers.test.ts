import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { grant, manifest, namespace, rule, WRITE } from "../../../rig/manifests/basics";
import { inlineVolume } from "../../../rig/manifests/storage";
import { daemonSet, pod } from "../../../rig/manifests/workloads";
import { deleted, operator, stuck, why } from "../../../support/diagnosis";
import { controller, finalized, runningPodOf, widget } from "../../../support/worlds";

const rights = [rule("acme.io", ["widgets", "widgets/status"], WRITE)];
const stopped = (name, rules = rights) => controller(name, rules, { replicas: 0 } as never);
const anonymous = deleted(finalized(widget("a"), "acme.io/cleanup", "manager"));

describe("the controller that is named", () => {
  test("is stated plainly where two signs agree, and is only probable among equals", async () => {
    const sure = await why(stuck(widget("a")), operator("acme-operator", rights), operator("acme-webhook", rights));
    assert.match(sure.findings[0].cause, /^The finalizer's controller, Deployment system\/acme-operator, is running/);
    const unsure = await why(anonymous, operator("one", rights), operator("two", rights));
    assert.match(unsure.text, /is probably Deployment system\/one, which[^]*could also be Deployment system\/two/);
    assert.equal(unsure.findings[0].certainty, "guess");
  });

  test("is a stopped best candidate before a running runner-up, and never a stopped runner-up", async () => {
    const best = await why(stuck(widget("a")), stopped("acme-operator"), operator("acme-webhook", rights));
    assert.match(best.findings[0].cause, /acme-operator, is scaled to zero/);
    const runnerUp = await why(stuck(widget("a")), operator("acme-operator", rights), stopped("acme-webhook"));
    assert.doesNotMatch(runnerUp.text, /acme-webhook/);
    assert.match(
      (await why(anonymous, operator("one", rights), stopped("two"))).text,
      /probably Deployment system\/two/,
    );
  });

  test("is not a neighbour without rights, where the account that has them has lost its workload", async () => {
    const [, ...rbac] = operator("acme", rights).slice(0, -1);
    const webhook = operator("acme-webhook").filter(({ kind }) => !kind.startsWith("ClusterRole"));
    const { codes, text } = await why(deleted(finalized(widget("a"), "acme.io/cleanup", "acme")), rbac, webhook);
    assert.deepEqual(codes, ["controller-missing"]);
    assert.doesNotMatch(text, /webhook/);
  });

  test("is not the operator that handed its rights to a controller that has been deleted", async () => {
    const idle = (rules) =>
      grant({ name: "agent", namespace: "shop" }, rules, { kind: "ServiceAccount", name: "agent" });
    const byAgent = deleted(finalized(widget("a"), "acme.io/cleanup", "okhttp"));
    const { codes, text } = await why(byAgent, operator("acme-operator", rights), idle(rights));
    assert.deepEqual(codes, ["controller-missing"]);
    assert.match(text, /no workload runs as shop\/agent/);
    assert.doesNotMatch(text, /acme-operator/);

    const byName = await why(stuck(widget("a")), operator("acme-operator", rights), idle(rights));
    const pipeline = idle([rule("acme.io", "*", "*")]);
    const besidePipeline = await why(byAgent, operator("acme-operator", [rule("acme.io", "widgets", WRITE)]), pipeline);
    assert.deepEqual([byName.codes, besidePipeline.codes], [["controller-slow"], ["controller-slow"]]);
  });

  test("is only probable if the field manager has another program's name", async () => {
    const { findings } = await why(
      deleted(finalized(widget("a"), "acme.io/cleanup", "zebra")),
      operator("one", rights),
    );
    assert.match(findings[0].cause, /is probably Deployment system\/one/);
  });

  test("is not a stranger with a dangling binding, for a field manager that names nobody", async () => {
    const stranger = operator("stranger").filter(({ kind }) => kind !== "ClusterRole");
    assert.deepEqual((await why(anonymous, stranger)).codes, ["controller-unseen"]);
  });

  test("is not a stranger with an unbound role on Secrets, if another program set the finalizer", async () => {
    const stranger = operator("stranger", [rule("", "secrets", WRITE)]).filter(
      ({ kind }) => kind !== "ClusterRoleBinding",
    );
    const keys = manifest("v1", "Secret", { name: "keys", namespace: "shop" });
    assert.deepEqual((await why(stuck(keys), stranger)).codes, ["controller-unseen"]);
  });

  test("is not a stranger whose install has an unbound role on Services, for a field manager that names nobody", async () => {
    const stranger = operator("stranger", [rule("", "services", WRITE)]).filter(
      ({ kind }) => kind !== "ClusterRoleBinding",
    );
    for (const manager of ["operator", "manager"]) {
      const web = deleted(
        finalized(manifest("v1", "Service", { name: "web", namespace: "shop" }), "mesh.io/x", manager),
      );
      assert.deepEqual((await why(web, stranger)).codes, ["controller-unseen"]);
    }
  });

  test("is not a helper that may only patch the object, however near its Role is", async () => {
    const [helper, account] = controller("listener", []);
    const subject = { kind: "ServiceAccount", name: "listener", namespace: "system" };
    const role = grant(
      { name: "listener", namespace: "shop" },
      [rule("acme.io", ["widgets", "widgets/status"], "patch")],
      subject,
    );
    const { codes, text } = await why(anonymous, stopped("scaler"), helper, account, role, runningPodOf(helper));
    assert.deepEqual(codes, ["controller-scaled-down"]);
    assert.doesNotMatch(text, /listener/);
  });

  test("is one whose binding or role was deleted, even with a field manager that names nobody", async () => {
    const without = (kind, name) => operator(name, rights).filter((one) => one.kind !== kind);
    const dashboard = operator("dashboard", [rule("acme.io", "widgets", WRITE)]);
    const unbound = await why(anonymous, without("ClusterRoleBinding", "gizmo"), dashboard);
    assert.deepEqual(unbound.codes, ["controller-unauthorized"]);
    assert.match(
      unbound.text,
      /probably Deployment system\/gizmo, which may not update widgets.acme.io: no binding gives ClusterRole gizmo/,
    );
    const roleless = await why(anonymous, without("ClusterRole", "acme"));
    assert.match(roleless.text, /ClusterRoleBinding acme names ClusterRole acme, which does not exist/);
    const spare = await why(
      stuck(widget("a")),
      operator("acme-operator", rights),
      without("ClusterRoleBinding", "gizmo"),
    );
    assert.deepEqual(spare.codes, ["controller-slow"]);
  });
});

describe("a namespace whose pod cannot unmount", () => {
  const shop = deleted(namespace("shop"));
  const db = {
    ...deleted(
      pod({ name: "db", namespace: "shop", volumes: [inlineVolume("disk.io")], podSpec: { nodeName: "node-1" } }),
    ),
    status: { phase: "Succeeded" },
  };
  const csiNode = manifest("storage.k8s.io/v1", "CSINode", { name: "node-1" }, { spec: { drivers: [] } });
  const plugin = (home) =>
    deleted(
      daemonSet({
        name: "disk",
        namespace: home,
        volumes: [
          { name: "socket", hostPath: { path: "/var/lib/kubelet/plugins/disk.io/" } },
          { name: "registry", hostPath: { path: "/var/lib/kubelet/plugins_registry/" } },
        ],
      }),
    );

  test("lists the controllers that will be missed next, numbered, each with its fix", async () => {
    const next = [finalized(widget("a"), "acme.io/cleanup", "acme-operator"), stopped("acme-operator")];
    const fine = [
      finalized(widget("b", "shop", "fine.io"), "fine.io/x", "fine"),
      operator("fine", [rule("fine.io", "*", WRITE)]),
    ];
    const { text } = await why(shop, db, csiNode, ...next, ...fine);
    assert.equal(
      text,
      `Namespace shop has been terminating for 14m. There are 2 causes.

1. Pod shop/db cannot unmount its inline volume
   └─ CSI driver disk.io has no running pod on node node-1
   Fix: Reinstall the driver; the unmount then follows within about 2 minutes.
   Do not force the deletion: that would leave the volume mounted.

2. Widget shop/a will be stuck next, on finalizer acme.io/cleanup
   └─ The finalizer's controller, Deployment system/acme-operator, is scaled to zero
      Deployment system/acme-operator is taken for the controller because its account may update the status or finalizers of widgets.acme.io, and field manager acme-operator set it.
   Fix: Scale Deployment system/acme-operator up again:
     kubectl scale deployment.apps/acme-operator -n system --replicas=1`,
    );
  });

  test("is not told of a missing driver that its node registers and that has no workload, unless that was uninstalled", async () => {
    const registered = { ...csiNode, spec: { drivers: [{ name: "disk.io" }] } };
    const builtIn = manifest("storage.k8s.io/v1", "CSIDriver", { name: "disk.io" });
    assert.deepEqual((await why(shop, db, registered, builtIn)).codes, ["pod-stopping"]);
    assert.deepEqual((await why(shop, db, registered)).codes, ["driver-missing"]);
    assert.deepEqual((await why(shop, db, registered, builtIn, plugin("system"))).codes, ["driver-missing"]);
  });

  test("is told of another namespace only if the driver's own is terminating", async () => {
    assert.doesNotMatch((await why(shop, db, csiNode, plugin("system"))).text, /another namespace/);
    assert.match((await why(shop, db, csiNode, plugin("shop"))).text, /Reinstall the driver in another namespace/);
  });
});
