// How an object that needs the target enters the plan: from which owner, under which policy, or why it stays.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../../../rig";
import { configMap, crd, namespace, type KubeObject } from "../../../rig";
import { named, reborn } from "../../../support/audit-objects";
import { labelled } from "../../../support/gitops-objects";
import { CONSENT, planOf, plansOf } from "../../../support/planning";
import { refOf, terminating } from "../../../support/rounds";
import { custom, disk, fatesOf, guardOf, held, serving, SHOP } from "../../../support/selecting";
import { ids } from "../../../support/whole-cluster";
import { finalized, idOf, ownedBy, runningPodOf, widget, worldOf, withMetadata } from "../../../support/worlds";

const DRIVER = { served: { drivers: ["disk.io"] } };
const WIDGETS = { served: { groups: ["acme.io"] } };
const definition = crd({ group: "acme.io", kind: "Widget" });
const site = custom("Site.sites.io", "site");
const [data, volume] = disk("data", "disk.io");
const mounting = { ...SHOP, volumes: [kit.claimVolume("data")] };

describe("a claim", () => {
  test("that is made for one pod follows the dependents policy", () => {
    const user = kit.pod({ name: "job", ...SHOP, volumes: [kit.ephemeralVolume("disk")] });
    const scratch = disk("job-scratch", "disk.io", ownedBy(user));
    const { writes, left } = planOf(DRIVER, { dependents: "delete", volumes: "keep" }, user, scratch);
    assert.deepEqual([writes, left], [["delete Pod shop/job"], {}]);
    const kept = planOf(DRIVER, { dependents: "keep", volumes: "delete" }, user, scratch).left;
    assert.match(kept[idOf(scratch[0])], /but dependents is "keep"$/);
  });

  test("goes although dependents are kept, if its only pod is stopping", () => {
    const reader = kit.pod({ name: "reader", ...mounting });
    const isLeftWith = (pod: KubeObject) =>
      idOf(data) in planOf(DRIVER, { dependents: "keep", volumes: "delete" }, data, volume, pod).left;
    assert.deepEqual([isLeftWith(reader), isLeftWith(terminating(reader, "a.io/slow"))], [true, false]);
  });

  test("stays for a workload outside the label selector, but not for an unlabelled pod of one inside it", () => {
    const policy = { ...CONSENT, labelSelector: "team=a", outOfScope: "ignore" } as const;
    const ours = labelled(data, "team", "a");
    const app = kit.statefulSet({ name: "app", ...mounting });
    const isLeftWith = (one: KubeObject, pod = runningPodOf(one)) =>
      idOf(data) in planOf(DRIVER, policy, ours, volume, one, pod).left;
    assert.deepEqual([isLeftWith(app), isLeftWith(labelled(app, "team", "a"))], [true, false]);
  });

  test("that somebody else has deleted draws in its pod, even under a policy that would not delete the claim", () => {
    const reader = kit.pod({ name: "reader", ...mounting });
    const owner = custom("Disk.disk.io", "store");
    const going = terminating(withMetadata(data, ownedBy(owner)), "kubernetes.io/pvc-protection");
    const { writes } = planOf(
      { served: { groups: ["disk.io"] } },
      { dependents: "delete" },
      terminating(owner, "disk.io/a"),
      going,
      reader,
    );
    assert.deepEqual(writes, ["delete Pod shop/reader"]);
    const free = terminating(finalized(data, "acme.io/cleanup"));
    assert.ok(
      planOf({ served: { finalizers: ["acme.io/cleanup"] } }, { dependents: "delete" }, free, reader).members.includes(
        idOf(reader),
      ),
    );
  });
});

describe("a custom resource that another project's object owns", () => {
  const owned = (metadata = {}) => widget("a", "shop", "acme.io", { ...ownedBy(site), ...metadata });

  test("goes with its CRD and gets no DELETE, unless it has a finalizer", () => {
    const stagesWith = (one: KubeObject) => planOf(named(definition), CONSENT, definition, site, one).stages;
    assert.deepEqual(stagesWith(owned()), [ids(definition)]);
    assert.deepEqual(stagesWith(held(owned())), [ids(owned()), ids(definition)]);
    const { reasons } = planOf(named(definition), CONSENT, definition, site, owned());
    assert.equal(reasons[idOf(owned())], `goes with ${idOf(definition)}`);
  });

  test("is deleted if it owns a served object with a finalizer, and not for any other child's finalizer", () => {
    const fatesWith = (group: string) =>
      fatesOf(WIDGETS, [site, owned(), held(widget("b", "shop", group, ownedBy(owned())))]);
    assert.ok(fatesWith("acme.io").includes("delete Widget shop/a"));
    assert.deepEqual(fatesWith("other.io"), ["leave Widget shop/a"]);
  });

  test("is refused, with its owner named, once it has come back", () => {
    const first = held(owned());
    const [, second] = plansOf(WIDGETS, CONSENT, worldOf(site, first), worldOf(site, reborn(owned())));
    assert.deepEqual(second.refusals, ["came-back: Widget shop/a"]);
    assert.match(second.causes, /does not serve its owner Site shop\/site/);
  });

  test("goes from that owner if the target also deletes the owner's CRD, or the namespace of both", () => {
    const sites = crd({ group: "sites.io", kind: "Site" });
    const { reasons } = planOf(named(definition, sites), CONSENT, definition, sites, site, held(owned()));
    assert.equal(reasons[idOf(site)], "is an instance of sites.sites.io");
    const shop = namespace("shop");
    const child = widget("a", "shop", "acme.io", ownedBy(site));
    const emptied = planOf(named(shop), CONSENT, shop, site, child);
    assert.deepEqual([emptied.left, emptied.reasons[idOf(child)]], [{}, "is in namespace shop"]);
  });
});

test("an instance and a content each say why they are in the way", () => {
  const { reasons } = planOf(named(definition), CONSENT, definition, widget("a"));
  assert.equal(reasons["Widget shop/a"], "is an instance of widgets.acme.io");
  const gadgets = crd({ group: "acme.io", kind: "Gadget" });
  const part = custom("Gadget.acme.io", "part", ownedBy(gadgets));
  assert.equal(planOf(named(gadgets), CONSENT, gadgets, part).reasons[idOf(part)], "is an instance of gadgets.acme.io");
});

describe("a terminating dependent", () => {
  const slow = (object: KubeObject) => terminating(object, "a.io/slow");

  test("is awaited with the terminating owner that would make it again, but not with one that runs the controller", () => {
    const user = slow(widget("a", "shop", "acme.io", ownedBy(site)));
    assert.deepEqual(planOf(WIDGETS, {}, slow(site), user).members, ids(site, user));
    const [workload, ...rights] = serving("gizmo", "widgets.acme.io");
    const install = [withMetadata(workload, { namespace: "system" }), ...rights];
    const suite = custom("Suite.sites.io", "suite", { namespace: undefined });
    const operand = terminating(held(widget("a", "shop", "acme.io", ownedBy(suite))));
    const { members } = planOf(
      guardOf(install),
      {},
      withMetadata(install[0], ownedBy(suite)),
      rights,
      slow(suite),
      operand,
    );
    assert.deepEqual(members, ids(operand));
  });

  test("that only a sign points at is awaited alone", () => {
    const edge = { served: { classes: { ingress: ["edge"], gateway: [], loadBalancer: [] } } };
    const classless = slow(kit.ingress({ name: "web", ...SHOP, ...ownedBy(site) }));
    const { members, plan } = planOf(edge, CONSENT, slow(site), classless);
    assert.deepEqual([members, plan.groups[0].ours], [ids(classless), false]);
  });
});

test("a guard reports as retained only the objects of its install that it would otherwise drain", () => {
  const [inside, plain, outside] = [held(widget("a")), widget("plain"), held(widget("outside"))];
  const install = [definition, ...serving("gizmo", "widgets.acme.io"), inside, plain];
  const retained = [inside, plain, outside, widget("absent")].map(refOf);
  const { left, members } = planOf({ ...guardOf(install), drainInstall: true, retained }, CONSENT, install, outside);
  assert.deepEqual([left, members], [{ [idOf(inside)]: "the stack retains it" }, ids(outside)]);
});

test("a mark is a refusal unless its cause is sure to go", () => {
  const FINALIZER = "acme.io/in-use";
  const annotations = { "pulumi-kubernetes-teardown/bystander-finalizers": FINALIZER };
  const stated = crd({ group: "acme.io", kind: "Widget", annotations });
  const login = finalized(kit.secret({ name: "login", ...SHOP }), FINALIZER);
  const user = {
    ...widget("a", "shop", "acme.io", { finalizers: ["acme.io/cleanup"] }),
    spec: { secretRef: { name: "login" } },
  };
  const guard = { served: { finalizers: ["acme.io/*"] } };
  const isRefusedWith = (policy, ...objects: KubeObject[]) =>
    planOf(guard, policy, stated, login, objects).refusals.includes("in-use: Secret shop/login");
  assert.equal(isRefusedWith(CONSENT, user), false);
  const owners = [custom("Group.acme.io", "x"), custom("Group.acme.io", "y")];
  assert.equal(isRefusedWith(CONSENT, ...owners, withMetadata(user, ownedBy(...owners))), true);
  assert.equal(
    isRefusedWith({ ...CONSENT, labelSelector: "!skip", outOfScope: "ignore" }, labelled(user, "skip", "yes")),
    true,
  );
});

test("the advice for an object with no proof says how to name it", () => {
  const adviceFor = (served, ...objects: KubeObject[]) => planOf({ served }, CONSENT, objects).advice;
  assert.match(adviceFor({ drivers: ["disk.ip"] }, data, volume), /name them with --csi-driver disk\.io /);
  assert.match(adviceFor({ groups: ["acme.ip"] }, widget("a")), /name them with --crd widgets\.acme\.io \(/);
  const classes = { ingress: ["edgy"], gateway: [], loadBalancer: [] };
  assert.match(adviceFor({ classes }, kit.ingress({ name: "web", ...SHOP, className: "edge" })), /by their class/);
});

test("a volume whose claim was never seen is outside any label selector", () => {
  const content = kit.manifest(
    kit.SNAPSHOT_API,
    "VolumeSnapshotContent",
    { name: "content" },
    {
      spec: { driver: "disk.io", deletionPolicy: "Delete", volumeSnapshotRef: { name: "gone", ...SHOP, uid: "gone" } },
    },
  );
  const { refusals } = planOf(DRIVER, { ...CONSENT, labelSelector: "!skip" }, content);
  assert.deepEqual(refusals, [`out-of-scope: ${idOf(content)}`]);
});

test("what a terminating object of the guarded kind owns is not taken for something that it left behind", () => {
  const owner = terminating(widget("a"), "a.io/slow");
  const child = configMap({ name: "child", ...SHOP, ...ownedBy(owner) });
  assert.deepEqual(
    planOf(WIDGETS, {}, owner, child).plan.dependents.map(({ object }) => object.uid),
    ids(owner),
  );
});
