import { loadAll } from "js-yaml";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { succeeds } from "../pulumi/declared";
import { COMPONENTS, sixComponents } from "../pulumi/six-components";
import { checkout, deployment, manifest, namespace, until, useRig, type KubeObject } from "../rig";
import { commandLine } from "./command-line";

const rig = useRig();

const kebabCase = (type: string) => type.replace(/\B[A-Z]/g, "-$&").toLowerCase();

function bind(role: string, user: string, namespace?: string) {
  const apiGroup = "rbac.authorization.k8s.io";
  const fields = { roleRef: { apiGroup, kind: "ClusterRole", name: role }, subjects: [{ kind: "User", name: user }] };
  const kind = namespace ? "RoleBinding" : "ClusterRoleBinding";
  return rig.api.apply(manifest(`${apiGroup}/v1`, kind, { name: role, namespace }, fields));
}

/** Applies a file of docs/rbac, and returns a user who has its first role and no other. */
async function userOf(name: string) {
  const roles = loadAll(fs.readFileSync(path.join(checkout, `docs/rbac/${name}.yaml`), "utf8")) as KubeObject[];
  await rig.api.apply(roles);
  await bind(roles[0].metadata.name, name);
  return rig.user({ name, certificate: true });
}

test("each component does its work with only its documented role", async () => {
  const users = Object.fromEntries(
    await Promise.all(COMPONENTS.map(async (type) => [type, await userOf(kebabCase(type))])),
  );
  const { project, assertDestroyed } = await sixComponents(rig, (type) => users[type].kubeconfig);
  await bind("teardown-managed-set-contents", "managed-set", "apps");
  await project.up();

  await bind("teardown-namespace-contents", "namespace", "shop");
  await rig.api.apply(deployment({ name: "web", namespace: "shop" }));
  await until(async () => (await rig.api.list("v1", "Pod", { namespace: "shop" })).length === 1);

  assert.match(await succeeds(project.destroy()), /not verified/);
  await assertDestroyed();
  assert.deepEqual(await rig.api.list("v1", "Pod", { namespace: "apps" }), []);
});

test("with the role that reads everything, a plan leaves nothing unverified", async () => {
  const { api, kubeconfigPath } = await userOf("read-all");
  // The authorizer learns of a role and its binding a moment after they are written.
  await until(() => api.list("v1", "Namespace").catch(() => false));
  await rig.api.apply(namespace("planned"));
  const plan = await commandLine(rig).json("plan ns/planned", { env: { KUBECONFIG: kubeconfigPath } });
  assert.deepEqual([plan.exitCode, plan.warnings], [0, []]);
});
