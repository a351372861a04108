// Workloads that have some right on a kind, and are not to blame for its finalizers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { grant, manifest, rule, WRITE } from "../../../rig/manifests/basics";
import { pod } from "../../../rig/manifests/workloads";
import { deleted, why } from "../../../support/diagnosis";
import { custom, SHOP } from "../../../support/selecting";
import { controller, finalized, withSpec } from "../../../support/worlds";

const database = deleted(finalized(custom("Cluster.postgresql.cnpg.io", "db"), "cnpg.io/cleanup"));
const onClusters = (verbs) => rule("postgresql.cnpg.io", ["clusters", "clusters/status"], verbs);
const textOf = async (...objects: Parameters<typeof why>) => (await why(...objects)).text;

function helper(...verbs: string[]) {
  const metadata = { name: "helper", ...SHOP };
  return [
    { ...pod({ ...metadata, account: "helper" }), status: { phase: "Running" } },
    ...grant(metadata, [onClusters(verbs)], { kind: "ServiceAccount", ...metadata }),
  ];
}

function stopped(right) {
  const [workload, ...rights] = controller("cnpg-operator", [right]);
  return [withSpec(workload, { replicas: 0 }), ...rights];
}

test("a pod that may only patch is not blamed, whether the controller is gone or has a wildcard", async () => {
  assert.doesNotMatch(await textOf(database, helper("patch")), /helper/);
  const text = await textOf(database, helper("patch"), stopped(rule("*", "*", "*")));
  assert.match(text, /cnpg-operator/);
  assert.doesNotMatch(text, /helper/);
});

test("a pod that may also watch does not hide a stopped controller", async () => {
  assert.match(await textOf(database, helper("watch", "patch"), stopped(onClusters(WRITE))), /cnpg-operator/);
});

test("another install's optional role, with a plain right on the kind, is no reason to blame it", async () => {
  const stranger = controller("grafana", [rule("", "pods", "get")]);
  const role = (name: string, right) =>
    manifest("rbac.authorization.k8s.io/v1", "ClusterRole", { name }, { rules: [right] });
  const plain = rule("postgresql.cnpg.io", "clusters", WRITE);
  assert.doesNotMatch(await textOf(database, stranger, role("grafana-extra", plain)), /grafana/);
  assert.match(await textOf(database, stranger, role("grafana-extra", onClusters(WRITE))), /grafana/);

  const gateway = deleted(finalized(custom("Gateway.gateway.networking.k8s.io", "web"), "ngrok.com/finalizer"));
  const onGateways = rule("gateway.networking.k8s.io", "gateways/status", WRITE);
  assert.doesNotMatch(await textOf(gateway, stranger, role("grafana-extra", onGateways)), /grafana/);
});
