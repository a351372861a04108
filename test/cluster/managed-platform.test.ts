// What a whole cluster's teardown learns only from a real API server: dry runs, unread APIs and a class's parameters.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertGone, standing } from "../pulumi/declared";
import { crd, deployment, ingress, loadBalancerService, manifest, namespace, until, useRig } from "../rig";
import { commandLine } from "./command-line";

const rig = useRig();
const { cli } = commandLine(rig);
const ADMISSION = "admissionregistration.k8s.io/v1";
const drain = "delete --whole-cluster --context rig --yes";

test("a whole cluster's teardown leaves what admission protects, and the budget of a fixed node goes", async () => {
  const rules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["DELETE"], resources: ["services"] }];
  const validations = [{ expression: "oldObject.metadata.name != 'mesh'", message: "it belongs to the platform" }];
  const policy = { spec: { matchConstraints: { resourceRules: rules }, validations } };
  const binding = manifest(
    ADMISSION,
    "ValidatingAdmissionPolicyBinding",
    { name: "protect" },
    { spec: { policyName: "protect", validationActions: ["Deny"] } },
  );
  const [mesh, web] = ["mesh", "web"].map((name) => loadBalancerService({ name, namespace: "shop" }));
  const app = deployment({ name: "app", namespace: "shop" });
  const spec = { selector: { matchLabels: { app: "app" } }, minAvailable: 1 };
  const budget = manifest("policy/v1", "PodDisruptionBudget", app.metadata, { spec });
  await rig.api.apply(manifest(ADMISSION, "ValidatingAdmissionPolicy", { name: "protect" }, policy), binding);
  await rig.api.apply(namespace("shop"), mesh, web, app, budget);
  await until(async () => (await rig.api.get(budget)).status?.currentHealthy === 1);

  // Each plan tries both deletions, and the one that admission allows must not take effect.
  const unchanged = await standing(rig, [mesh, web, budget]);
  await until(async () => /Service shop\/mesh.*admission protects it/.test((await cli("plan --whole-cluster")).output));
  await unchanged();

  const untouched = await standing(rig, [mesh, app]);
  const { code, output } = await cli(drain);
  assert.equal(code, 0, output);
  assert.match(output, /shop\/mesh[^]*it belongs to the platform/);
  await assertGone(rig, [web, budget]);
  await untouched();
  await rig.api.delete(binding);
  await rig.api.delete(manifest(ADMISSION, "ValidatingAdmissionPolicyBinding", { name: "k8s-teardown-block" }));
});

test("a whole cluster's plan is refused for protection in a class's parameters, and for an API that is down", async () => {
  const attributes = [{ key: "deletion_protection.enabled", value: "true" }];
  const parameters = { apiGroup: "edge.example.com", kind: "Profile", name: "guarded" };
  const service = { namespace: "default", name: "absent" };
  const api = { group: "extra.example.com", version: "v1", service, groupPriorityMinimum: 100, versionPriority: 1 };
  await rig.api.apply(
    crd({ group: "edge.example.com", kind: "Profile", scope: "Cluster" }),
    manifest("edge.example.com/v1", "Profile", { name: "guarded" }, { spec: { attributes } }),
    manifest(
      "networking.k8s.io/v1",
      "IngressClass",
      { name: "edge" },
      { spec: { controller: "example.com/edge", parameters } },
    ),
  );
  const front = ingress({ name: "front", namespace: "default", className: "edge", finalizers: ["example.com/edge"] });
  await until(() =>
    rig.api.apply(front).then(
      () => true,
      () => false,
    ),
  );
  for (const target of ["--whole-cluster", "ingress/front -n default"]) {
    const { code, output } = await cli(`plan ${target}`);
    assert.equal(code, 1, output);
    assert.match(output, /Profile guarded sets deletion_protection\.enabled=true/);
  }

  await rig.api.apply(
    manifest("apiregistration.k8s.io/v1", "APIService", { name: "v1.extra.example.com" }, { spec: api }),
  );
  const unread = /Objects of extra\.example\.com may hold something outside/;
  await until(async () => unread.test((await cli("plan --whole-cluster")).output));
  assert.doesNotMatch((await cli("plan --whole-cluster --external extra.example.com=keep")).output, unread);
});
