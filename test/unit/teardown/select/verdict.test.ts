// Whether a group of objects may be deleted, what a refusal is about, and whether it is worth waiting out.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Policy } from "../../../../provider/contract/request";
import type { KubeObject } from "../../../rig/api";
import { configMap, crd, manifest, namespace } from "../../../rig/manifests/basics";
import { service } from "../../../rig/manifests/networking";
import { claimVolume, inlineVolume } from "../../../rig/manifests/storage";
import { deployment, pod, statefulSet } from "../../../rig/manifests/workloads";
import { CONSENT, planOf, plansOf, teardownOf } from "../../../support/planning";
import { custom, disk, fatesOf, setOf, SHOP, written } from "../../../support/selecting";
import { blindTo, refOf, terminating } from "../../../support/rounds";
import { ownedBy, widget, worldOf, withMetadata, type Objects } from "../../../support/worlds";

const WIDGETS = { served: { groups: ["acme.io"] } };
const DRIVER = { served: { drivers: ["disk.io"] } };
const KEEP = { annotations: { "helm.sh/resource-policy": "keep" } };
const MANAGED = { labels: { "app.kubernetes.io/managed-by": "pulumi" } };
const shop = namespace("shop");
const [data, volume] = disk("data", "disk.io");
const note = (metadata = {}) => configMap({ name: "note", ...SHOP, ...metadata });
const mounting = (name: string, owner: KubeObject) =>
  pod({ name, ...SHOP, volumes: [inlineVolume("disk.io")], ...ownedBy(owner) });
const refusalsOf = (target, objects, policy = CONSENT) =>
  planOf(target, policy, ...objects).plan.refusals.map(({ code, object }) => `${code} ${object.name}`);

describe("a refusal over policy", () => {
  const db = statefulSet({ name: "db", ...SHOP });

  test("is about the dependents below an owner, or about a root that is one itself", () => {
    assert.deepEqual(refusalsOf(DRIVER, [db, mounting("a", db), mounting("b", db), note(ownedBy(db))], {}), [
      "in-use a",
      "in-use b",
    ]);
    assert.deepEqual(refusalsOf(WIDGETS, [widget("a"), custom("Widget.acme.io", "b", ownedBy(widget("a")))], {}), [
      "in-use a",
    ]);
  });

  test("is about the one member that a stack manages, unless an override reaches it", () => {
    const objects = [db, mounting("a", db), note({ ...ownedBy(db), ...MANAGED })];
    assert.deepEqual(refusalsOf(DRIVER, objects), ["managed note"]);
    assert.deepEqual(refusalsOf(DRIVER, [withMetadata(db, MANAGED), mounting("a", db)]), ["managed a"]);
    assert.deepEqual(
      refusalsOf(DRIVER, objects, { ...CONSENT, evenManaged: { dependents: true, volumes: false } }),
      [],
    );
  });

  test("offers the policy that would lift it", () => {
    const remedyOf = (target, objects, policy = CONSENT) =>
      planOf(target, policy, ...objects).plan.refusals[0].advice.at(-1)?.remedy;
    assert.deepEqual(remedyOf(DRIVER, [withMetadata(data, MANAGED), volume]), { volumes: "delete" });
    assert.deepEqual(remedyOf(setOf(shop), [shop, data], { dependents: "delete", volumes: "keep" }), {
      volumes: "delete",
    });
    assert.deepEqual(remedyOf(WIDGETS, [widget("a")], { namespaces: ["blog"] }), { dependents: "keep" });
  });

  test("says if a pod has finished, or has no driver to unmount it", () => {
    const spoken = (phase: string, nodeName?: string) => {
      const object = {
        ...pod({ name: "p", ...SHOP, volumes: [inlineVolume("disk.io")], podSpec: { nodeName } }),
        status: { phase },
      };
      const [{ text, cause }] = planOf(DRIVER, {}, object).plan.refusals;
      return [/has finished/.test(text), /no running pod on node n1/.test(cause)];
    };
    assert.deepEqual(
      [spoken("Succeeded"), spoken("Running", "n1")],
      [
        [true, false],
        [false, true],
      ],
    );
  });
});

describe("the bound of namespaces and labels", () => {
  const tenant = custom("Widget.acme.io", "tenant", { namespace: undefined, labels: { team: "a" } });

  test("admits a dependent only if it matches both, and says nothing else about one that does not", () => {
    const labelled = withMetadata(widget("a"), { labels: { team: "a" } });
    assert.deepEqual(
      refusalsOf(WIDGETS, [labelled], { ...CONSENT, namespaces: ["shop"], labelSelector: "team=a" }),
      [],
    );
    assert.deepEqual(refusalsOf(WIDGETS, [widget("a")], { labelSelector: "team=a" }), ["out-of-scope a"]);
    assert.deepEqual(refusalsOf(WIDGETS, [tenant], { ...CONSENT, namespaces: ["shop"] }), ["out-of-scope tenant"]);
    assert.equal(
      planOf(WIDGETS, { namespaces: ["shop"] }, tenant).plan.refusals[0].cause,
      "Deletions are limited to namespaces shop, and the object is outside that",
    );
  });

  test("takes a Namespace to be in itself, and refuses over a child outside", () => {
    const held = written(shop, { finalizers: { "acme.io/x": "gizmo" } });
    const target = { served: { finalizers: ["acme.io/x"] } };
    const policy = { ...CONSENT, namespaces: ["shop"] };
    assert.deepEqual(refusalsOf(target, [held], policy), []);
    assert.deepEqual(refusalsOf(target, [held, note({ namespace: "blog", ...ownedBy(shop) })], policy), [
      "out-of-scope note",
    ]);
  });

  test("takes a volume and its attachment to be where the claim is or was", () => {
    const spec = { attacher: "disk.io", source: { persistentVolumeName: "data" } };
    const released = [
      volume,
      manifest("storage.k8s.io/v1", "VolumeAttachment", { name: "data" }, { spec }),
      disk("other", "other.io"),
    ];
    const waited = (policy: Partial<Policy>) => fatesOf(DRIVER, released, { outOfScope: "ignore", ...policy }).length;
    assert.deepEqual(
      [waited({ namespaces: ["shop"] }), waited({ namespaces: ["blog"] }), waited({ labelSelector: "team=a" })],
      [2, 0, 2],
    );
  });
});

describe("a refusal is waited out", () => {
  const isPatient = (target, objects, policy = CONSENT) =>
    planOf(target, policy, ...(Array.isArray(objects) ? objects : [objects])).plan.refusals.map(
      ({ patient }) => patient,
    );
  const drained = { objects: [refOf(shop)], drainNamespaces: true };

  test("if somebody else may be about to delete the dependent", () => {
    const owners = [widget("a"), widget("b")];
    const shared = pod({ name: "p", ...SHOP, volumes: [inlineVolume("disk.io")], ...ownedBy(...owners) });
    assert.deepEqual(isPatient(DRIVER, [owners, shared]), [true]);
    assert.deepEqual(isPatient(DRIVER, blindTo(worldOf(owners, shared), "Widget", { denied: true })), [true]);
    assert.deepEqual(isPatient(WIDGETS, [withMetadata(widget("a"), MANAGED)]), [true]);
    assert.deepEqual(isPatient(DRIVER, [data, volume], {}), [true]);
    assert.deepEqual(isPatient(drained, [shop, data], {}), [true]);
  });

  test("but not if only the user can lift it", () => {
    assert.deepEqual(isPatient(setOf(note(KEEP)), [note(KEEP)], {}), [false]);
    assert.deepEqual(isPatient(WIDGETS, [withMetadata(widget("a"), KEEP)]), [false]);
    assert.deepEqual(isPatient(drained, [shop, note(KEEP)], {}), [false]);
    assert.deepEqual(isPatient(drained, [shop, widget("a"), withMetadata(data, ownedBy(widget("a")))], {}), [false]);
    const guarded = written(withMetadata(widget("a"), { annotations: { "acme.io/deletion-protection": "true" } }), {
      finalizers: { x: "gizmo" },
    });
    assert.deepEqual(isPatient(WIDGETS, [guarded], {}), [true, false]);
  });

  test("if an APIService may be restarting, even under a target", () => {
    const conditions = [{ type: "Available", status: "False", message: "no endpoints" }];
    const fields = {
      spec: { group: "extra.io", service: { name: "api", namespace: "system" } },
      status: { conditions },
    };
    assert.deepEqual(
      isPatient(setOf(shop), [
        shop,
        manifest("apiregistration.k8s.io/v1", "APIService", { name: "v1.extra.io" }, fields),
      ]),
      [true],
    );
  });
});

describe("children are deleted ahead of the garbage collector", () => {
  const isOurs = (objects: Objects, policy = CONSENT) => planOf(WIDGETS, policy, ...objects).plan.groups[0].ours;
  const going = terminating(widget("a"), "foregroundDeletion");

  test("only if the policy covers all of the group, or somebody has decided about the rest already", () => {
    const kept = note({ ...KEEP, ...ownedBy(going) });
    assert.deepEqual(
      [isOurs([going]), isOurs([going], {}), isOurs([going, kept]), isOurs([going, terminating(kept, "x")])],
      [true, false, false, true],
    );
    assert.equal(
      planOf(DRIVER, CONSENT, data, volume).plan.groups.find(({ root }) => root.role === "reclaimed")?.ours,
      false,
    );
  });

  test("after their owner has gone, only if it was ours to delete", () => {
    const child = note(ownedBy(going));
    const writesUnder = (policy) =>
      plansOf(WIDGETS, policy, worldOf(going, child), worldOf(crd({ group: "acme.io", kind: "Widget" }), child))[1]
        .writes;
    assert.deepEqual([writesUnder(CONSENT), writesUnder({})], [["delete-child ConfigMap shop/note"], []]);
  });
});

test("a target whose namespace is going gets its DELETE, unless it must not be deleted", () => {
  const actionOn = (object: KubeObject) =>
    planOf(setOf(object), CONSENT, terminating(shop), object).plan.groups[0].action;
  assert.deepEqual([actionOn(note()), actionOn(note(KEEP))], ["delete", "wait"]);
});

test("a dependent that somebody else deleted and made again is refused", () => {
  const read = teardownOf(WIDGETS, CONSENT);
  read(5, worldOf(terminating(widget("a"), "x")));
  const { refusals } = read(10, worldOf(withMetadata(widget("a"), { uid: "second" }))).round.plan;
  assert.deepEqual(
    refusals.map(({ code, cause, patient }) => [code, cause, patient]),
    [["came-back", "The object came back under a new UID", true]],
  );
});

test("an ephemeral claim needs no consent to lose data, and a claim's user that is selected does not keep it", () => {
  const volumes = [{ name: "scratch", ephemeral: {} }];
  const user = pod({ name: "p", ...SHOP, volumes });
  assert.deepEqual(
    fatesOf(DRIVER, [user, disk("p-scratch", "disk.io", ownedBy(user))], { dependents: "delete", volumes: "keep" }),
    ["delete Pod shop/p", "wait PersistentVolume p-scratch"],
  );
  const app = deployment({ name: "app", ...SHOP, volumes: [claimVolume("data")] });
  const driver = manifest("storage.k8s.io/v1", "CSIDriver", { name: "disk.io" });
  assert.ok(
    fatesOf(setOf(driver, app), [driver, app, data, volume], { dependents: "keep", volumes: "delete" }).includes(
      "delete PersistentVolumeClaim shop/data",
    ),
  );
});

describe("a caller whose backend is gone", () => {
  const backend = service({ name: "hook", namespace: "system", spec: { selector: { app: "hook" } } });
  const workload = deployment({ name: "hook", namespace: "system" });
  const ref = { name: "hook", namespace: "system" };
  const configuration = (...webhooks) =>
    manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", { name: "hook" }, { webhooks });
  const closed = { failurePolicy: "Fail", clientConfig: { service: ref } };
  const elsewhere = { failurePolicy: "Fail", clientConfig: { url: "https://hook.example.com" } };

  test("is deleted by a rerun, if it would block requests and has no other backend", () => {
    const apiService = manifest(
      "apiregistration.k8s.io/v1",
      "APIService",
      { name: "v1.extra.io" },
      { spec: { service: ref } },
    );
    assert.deepEqual(fatesOf(setOf(backend), [configuration(closed), apiService]), [
      "delete APIService v1.extra.io",
      "delete ValidatingWebhookConfiguration hook",
    ]);
    assert.deepEqual(fatesOf(setOf(backend), [configuration({ ...closed, failurePolicy: "Ignore" })]), []);
    assert.deepEqual(fatesOf(setOf(backend), [configuration(closed, elsewhere)]), [
      "refuse ValidatingWebhookConfiguration hook",
    ]);
    assert.deepEqual(
      fatesOf(setOf(backend), blindTo(worldOf(backend, configuration(closed)), "Service", { denied: true })),
      [],
    );
  });

  test("is none of the teardown's business unless that took the backend", () => {
    const neighbour = note({ namespace: "system" });
    for (const others of [[], [backend], [backend, workload]])
      assert.deepEqual(fatesOf(setOf(neighbour), [neighbour, others, configuration(closed, elsewhere)]), []);
    for (const lost of [backend, workload])
      assert.deepEqual(fatesOf(setOf(lost), [backend, workload, configuration(closed, elsewhere)]), [
        "refuse ValidatingWebhookConfiguration hook",
      ]);
  });

  test("is deleted again if its backend put it back before going", () => {
    const again = withMetadata(configuration(closed), { uid: "second" });
    const rounds = plansOf(
      setOf(workload),
      CONSENT,
      worldOf(backend, workload, configuration(closed)),
      worldOf(backend, workload),
      worldOf(backend, again),
      worldOf(backend, again),
    );
    assert.deepEqual(rounds[2].writes, ["delete ValidatingWebhookConfiguration hook"]);
  });
});
