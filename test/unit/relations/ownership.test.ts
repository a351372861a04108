import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { nameOf } from "../../../provider/objects/object";
import { contentsOf } from "../../../provider/relations/containment";
import { managingStackOf } from "../../../provider/relations/gitops/managers";
import { claim, configMap, namespace, secret, serviceAccount } from "../../rig";
import { blindTo } from "../../support/rounds";
import { idOf, ownedBy, worldOf } from "../../support/worlds";

const by = (manager, object, metadata = {}) => ({
  ...object,
  metadata: { ...object.metadata, managedFields: [{ manager }], ...metadata },
});
const data = claim({ name: "data", namespace: "shop", storageClass: "disk" });

describe("a stack's object", () => {
  const isManaged = (object, world = worldOf(object), uids?) =>
    managingStackOf(world, world.byUid(idOf(object)), uids) !== undefined;
  const HELM = "pulumi-resource-kubernetes";
  const hook = (manager, labels = {}) => by(manager, data, { annotations: { "helm.sh/hook": "pre-install" }, labels });
  const record = (name, namespace) =>
    by(HELM, secret({ name: `sh.helm.release.v1.${name}.v1`, namespace }), { labels: { owner: "helm", name } });

  test("is known by a field manager that the program named, but not by a copy of that annotation", () => {
    const annotations = { "pulumi.com/patchFieldManager": "platform" };
    assert.ok(isManaged(by("platform", data, { annotations })));
    assert.ok(!isManaged(by("kube-controller-manager", data, { annotations })));
  });

  test("that was imported is known by its UID", () => {
    const imported = by("kubectl", data);
    assert.ok(isManaged(imported, undefined, new Set([idOf(data)])));
    assert.ok(!isManaged(imported, undefined, new Set(["another"])));
  });

  test("is not a Release's hook, once no release is left that may have made it", () => {
    const [named, bare] = [hook(HELM, { "app.kubernetes.io/instance": "db" }), hook(HELM)];
    assert.ok(!isManaged(named, worldOf(named, record("other", "shop"))));
    assert.ok(!isManaged(bare, worldOf(bare, record("db", "elsewhere"))));
    assert.ok(isManaged(named, worldOf(named, record("db", "elsewhere"))));
    assert.ok(isManaged(bare, worldOf(bare, record("db", "shop"))));
    assert.ok(isManaged(bare, blindTo(worldOf(bare, record("db", "shop")), "Secret", { denied: true })));
  });

  test("is a Release's ordinary object, and a hook that a Chart applied as a resource", () => {
    assert.ok(isManaged(by(HELM, data)));
    assert.ok(isManaged(hook("pulumi-kubernetes-1a2b3c4d")));
  });
});

describe("what a controller puts into every namespace", () => {
  const ALL = ["default", "shop", "mesh"];
  const copies = (names, make, manager = "mesh") =>
    names.map((namespace) => by(manager, make({ name: "root", namespace })));
  const contents = (objects, names = ALL) => {
    const world = worldOf(
      [...names, "kube-public"].map((name) => namespace(name)),
      objects,
    );
    return contentsOf(world, world.find("Namespace", "shop")).map(nameOf);
  };

  test("goes with its namespace, along with an injected account's Secret", () => {
    const accounts = copies(ALL, serviceAccount);
    const token = secret({ name: "root-x7k2p", namespace: "shop", ...ownedBy(accounts[1]) });
    assert.deepEqual(contents([...copies(ALL, configMap), ...accounts, token]), []);
    assert.deepEqual(contents([configMap({ name: "istio-ca-root-cert", namespace: "shop" })]), []);
  });

  test("is not what some namespace lacks, what others wrote, what a stack manages, or data", () => {
    const root = ["ConfigMap shop/root"];
    assert.deepEqual(contents(copies(ALL, configMap), [...ALL, "another"]), root);
    assert.deepEqual(contents(copies(["default", "shop"], configMap), ["default", "shop"]), root);
    assert.deepEqual(contents([...copies(["default", "mesh"], configMap), ...copies(["shop"], configMap, "me")]), root);
    assert.deepEqual(contents(copies(ALL, configMap, "pulumi-kubernetes-1a2b3c4d")), root);
    assert.deepEqual(contents(copies(ALL, claim)), ["PersistentVolumeClaim shop/root"]);
  });
});
