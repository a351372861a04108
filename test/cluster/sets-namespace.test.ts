import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { fieldManagerOf, NAMESPACE_ID } from "../../provider/objects/own-marks";
import { readManifests } from "../../provider/manifests/read";
import { applyNamespace, deleteNamespace } from "../../provider/applyset/index";
import {
  claim,
  configMap,
  crd,
  daemonSet,
  deployment,
  job,
  loadBalancerService,
  manifest,
  namespace,
  pod,
  rule,
  secret,
  service,
  serviceAccount,
  statefulSet,
  until,
  useRig,
} from "../rig";
import { maps, useSets } from "./set-driver";

const rig = useRig();
const { connect, newSet, existing, assertGone } = useSets(rig);

async function ownNamespace(name, { access = rig, adopt = false, stack = name } = {}) {
  const { session, said } = await connect(access);
  const owner = {
    label: NAMESPACE_ID,
    id: stack,
    title: `Namespace component ${name}`,
    stack,
    fieldManager: fieldManagerOf(stack),
  } as const;
  const { uid } = await applyNamespace(session(), owner, {
    metadata: { name },
    adopt,
    timeoutSeconds: 60,
    isInStack: async () => true,
  });
  const remove = (policy = {}, options = {}) =>
    deleteNamespace(session(policy), owner, { name, uid }, { action: "delete", keepMarkers: "respect", ...options });
  return { said, remove };
}

/** A namespace that someone else made, in the hands of a role that is bound to it alone. */
async function boundTo(name, rules) {
  await rig.api.apply(namespace(name));
  const access = await rig.user({ name, namespaceRules: { [name]: rules } });
  return ownNamespace(name, { access, adopt: true });
}

describe("an owned namespace", { concurrency: true }, () => {
  it("is not taken from another stack without adopt, and then no longer deleted by the first", async () => {
    const first = await ownNamespace("contested");
    await assert.rejects(
      ownNamespace("contested", { stack: "rival" }),
      /belongs to Namespace component contested of stack contested/,
    );
    await ownNamespace("contested", { stack: "rival", adopt: true });
    await first.remove();
    assert.deepEqual(await existing([namespace("contested")]), ["contested"]);
    assert.match(first.said(), /stays: it belongs to .* of stack rival/);
  });

  it("spares another namespace under its name", async () => {
    const own = await ownNamespace("reborn");
    await rig.api.delete(namespace("reborn"));
    await rig.api.gone(namespace("reborn"));
    await rig.api.apply(namespace("reborn", { labels: { [NAMESPACE_ID]: "reborn" } }));
    await own.remove();
    assert.deepEqual(await existing([namespace("reborn")]), ["reborn"]);
  });

  it("never takes along what `keep` keeps", async () => {
    const own = await ownNamespace("keeping");
    const objects = [namespace("keeping"), claim({ name: "data", namespace: "keeping", storageClass: "none" })];
    await rig.api.apply(objects[1]);
    await assert.rejects(own.remove({ volumes: "keep" }), /refused.*"data"/);
    assert.deepEqual(await existing(objects), ["keeping", "data"]);

    const updated = await ownNamespace("updating");
    const contents = [namespace("updating"), ...maps("updating", "left")];
    await rig.api.apply(contents[1]);
    await assert.rejects(updated.remove({ dependents: "keep" }, { peers: () => [] }), /refused.*"left"/);
    assert.deepEqual(await existing(contents), ["updating", "left"]);
  });

  it("takes the users elsewhere of an operator inside it for dependents", async () => {
    const own = await ownNamespace("serving");
    const operator = await rig.install(rig.operator({ name: "serving", namespace: "serving" }));
    const [user, neighbour] = [
      operator.resource({ name: "user", namespace: "default" }),
      ...maps("default", "neighbour"),
    ];
    await rig.api.apply(user, neighbour);
    await until(() => operator.entries().length === 1);
    await own.remove({ dependents: "delete" });
    assert.deepEqual(operator.entries(), []);
    await assertGone([namespace("serving"), user]);
    assert.deepEqual(await existing([neighbour]), ["neighbour"]);
  });

  it("is deleted by a role with every right inside it, although the role goes with it", async () => {
    const own = await boundTo("pr-1", [rule("*", "*", "*")]);
    await rig.api.apply(deployment({ name: "web", namespace: "pr-1" }));
    await own.remove();
    // Its last moments are out of the role's sight.
    assert.deepEqual(await existing([namespace("pr-1")]), []);
    await rig.api.gone(namespace("pr-1"));
  });

  it("refuses a role that cannot read its claims, unless volumes may go", async () => {
    const own = await boundTo("pr-2", [rule("", ["namespaces", "configmaps"], ["get", "list", "patch", "delete"])]);
    const objects = [
      namespace("pr-2"),
      ...maps("pr-2", "settings"),
      claim({ name: "unseen", namespace: "pr-2", storageClass: "none" }),
    ];
    await rig.api.apply(objects.slice(1));
    await assert.rejects(own.remove(), /refused.*persistentvolumeclaims/);
    assert.deepEqual(await existing(objects), ["pr-2", "settings", "unseen"]);
    await own.remove({ volumes: "delete" });
    assert.match(own.said(), /not verified/i);
    await assertGone([objects[1]]);
    await rig.api.gone(...objects);
  });
});

it("a namespace that kubectl exported is adopted where it stands, and made again once it is gone", async () => {
  const { storageClass } = await rig.install(rig.csiDriver({ name: "export.example.com", namespace: "export-driver" }));
  const at = (name) => ({ name, namespace: "exported" });
  const objects = [
    namespace("exported"),
    crd({ group: "export.example.com", kind: "Gadget" }),
    manifest("export.example.com/v1", "Gadget", at("gadget"), { spec: { since: "2024-01-02", on: "yes" } }),
    configMap({ ...at("settings"), data: { mode: "0644", text: "a\nb\n" } }),
    secret({ ...at("login"), data: { password: "x" } }),
    serviceAccount(at("account")),
    service(at("service")),
    claim({ ...at("data"), storageClass }),
    deployment(at("web")),
    daemonSet(at("agent")),
    statefulSet({ ...at("db"), storageClass }),
    job({ ...at("migrate"), behaviour: "complete" }),
    pod(at("single")),
  ];
  const original = await newSet("export", { name: "original", stack: "original" });
  await original.apply(objects);
  const content = async () =>
    (await Promise.all(objects.slice(2, 5).map((each) => rig.api.get(each)))).map(({ spec, data }) => spec ?? data);
  const before = await content();
  const names = objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  const { code, stdout, stderr } = await rig.run("kubectl", [
    "get",
    "-n",
    "exported",
    "-o",
    "yaml",
    "--show-managed-fields",
    ...names,
  ]);
  assert.equal(code, 0, stderr);
  const manifests = readManifests({ yaml: stdout });

  const set = await newSet("export");
  await set.apply(manifests, { adopt: true });
  await set.delete({ policy: { volumes: "delete" } });
  await assertGone(objects);
  await set.apply(manifests);
  assert.equal((await existing(objects)).length, objects.length);
  assert.deepEqual(await content(), before);
  await until(async () => (await rig.api.get(objects[7])).status.phase === "Bound");
});

it("a load balancer that kubectl exported is made without its cloud's finalizer, so its set can be deleted", async () => {
  const set = await newSet("dumped");
  const [dumped] = await rig.api.apply(loadBalancerService({ name: "web", namespace: "dumped" }));
  await rig.api.patch(dumped, { metadata: { finalizers: ["gke.networking.io/l4-ilb-v1"] } });
  const { stdout } = await rig.run("kubectl", ["get", "service/web", "-n", "dumped", "-o", "yaml"]);
  await rig.api.patch(dumped, { metadata: { finalizers: null } });
  await rig.api.delete(dumped);

  assert.match(stdout, /l4-ilb-v1/);
  await set.apply(readManifests({ yaml: stdout }), { skipAwait: true });
  assert.equal((await rig.api.get(dumped)).metadata.finalizers, undefined);
  await set.delete();
  await assertGone([dumped]);
});
