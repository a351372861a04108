import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Strength } from "../../../../provider/teardown/order/relation";
import type { Json, KubeObject } from "../../../rig/api";
import { configMap, crd, manifest, namespace, READ, rule, secret, WRITE } from "../../../rig/manifests/basics";
import { csiDriverInstall } from "../../../rig/manifests/csi-driver-install";
import { loadBalancerInstall } from "../../../rig/manifests/load-balancer-install";
import { ingress, loadBalancerService, service } from "../../../rig/manifests/networking";
import { operatorInstall } from "../../../rig/manifests/operator-install";
import { claim, claimVolume, storageClass } from "../../../rig/manifests/storage";
import { deployment } from "../../../rig/manifests/workloads";
import { relationsOf } from "../../../support/relations";
import { blindTo } from "../../../support/rounds";
import { custom } from "../../../support/selecting";
import { controller, finalized, ownedBy, runningPodOf, widget, worldOf } from "../../../support/worlds";

const at = { namespace: "shop" };
const only = (objects: KubeObject[], ...kinds: string[]) => objects.filter(({ kind }) => kinds.includes(kind));
const definition = crd({ group: "acme.io", kind: "Widget" });
const instance = finalized(widget("w"), "acme.io/cleanup");
const serving = [rule("acme.io", ["widgets", "widgets/status"], WRITE)];
const inFrontOf = (name: string) => service({ name, namespace: "system", spec: { selector: { app: name } } });

test("instances go before their CRD, contents before their namespace, and an annotation orders the rest", () => {
  const settings = configMap({ ...at, name: "settings" });
  const annotations = { "config.kubernetes.io/depends-on": "/namespaces/shop/ConfigMap/settings" };
  const user = widget("w", "shop", "acme.io", { annotations });
  const { needs, ignores } = relationsOf(definition, namespace("shop"), namespace("blog"), settings, user);
  needs(user, [definition, namespace("shop")]);
  needs(user, [settings], /depends-on/);
  ignores(user, [namespace("blog")]);
});

describe("a finalized object", () => {
  const app = deployment({ name: "app", namespace: "blog" });
  const key = secret({ name: "key", namespace: "blog" });
  const bucket = { ...finalized(widget("b"), "acme.io/cleanup"), status: { arn: "arn:aws:s3:::uploads" } };
  const [data, volumes] = [claim({ ...at, name: "data", storageClass: "disk" }), [claimVolume("data")]];
  const db = deployment({ ...at, name: "db", volumes });

  test("needs its server, which needs its account, RBAC and Secret", () => {
    const [, ...install] = operatorInstall({ name: "acme", namespace: "system", group: "acme.io", needsSecret: true });
    const workload = install.pop()!;
    const { needs, ignores } = relationsOf(definition, install, workload, instance, app, key);
    needs(instance, [workload], /acme\.io\/cleanup.*status or finalizers of widgets\.acme\.io/);
    needs(workload, install);
    ignores(instance, [app, key]);
  });

  test("with no server needs every workload and credential, unless Kubernetes serves the finalizer", () => {
    const protectedClaim = finalized(claim({ ...at, name: "data" }), "kubernetes.io/pvc-protection");
    const { needs, ignores } = relationsOf(definition, instance, protectedClaim, app, key);
    needs(instance, [app, key], /no controller/);
    ignores(protectedClaim, [app, key]);
  });

  test("of a built-in kind has found no server in one that merely may update it", () => {
    const balancer = finalized(
      loadBalancerService({ ...at, name: "web" }),
      "service.kubernetes.io/load-balancer-cleanup",
    );
    const operator = controller("acme", [rule("", ["services", "services/status"], WRITE)]);
    relationsOf(balancer, operator, app, key).needs(balancer, [app, key], /no controller/);
  });

  test("of something in a cloud needs no workload with a disk, unless that may update it", () => {
    const web = loadBalancerService({ ...at, name: "web" });
    const balancer = finalized(web, "service.kubernetes.io/load-balancer-cleanup", "cloud-provider");
    const writer = controller("edge", [rule("", ["services", "services/status"], WRITE)], { ...at, volumes });
    const { needs, ignores } = relationsOf(balancer, definition, instance, bucket, data, db, writer, app);
    for (const user of [balancer, bucket]) {
      ignores(user, [db]);
      needs(user, [app], /no controller/);
    }
    needs(balancer, [writer[0]], /serves it/);
    needs(instance, [db], /no controller/);
  });

  test("needs a workload with a disk if that may be its controller, or the database of a chart's hooks", () => {
    const operator = controller("terraform", serving, { ...at, volumes });
    const unread = blindTo(worldOf(definition, bucket, data, operator), "ClusterRoleBinding", { denied: true });
    relationsOf(unread).needs(bucket, [operator[0]], /no controller/);

    const chart = finalized(custom("HelmChart.helm.cattle.io", "shop"), "wrangler.cattle.io/on-helm-chart-remove");
    relationsOf(chart, data, db).needs(chart, [db], /no controller/);
  });

  test("of a built-in kind needs the writer that its field manager names, and no other", () => {
    const held = finalized(secret({ ...at, name: "held" }), "keeper", "keeper");
    const [keeper, other] = ["keeper", "other"].map((name) => controller(name, [rule("", "secrets", WRITE)]));
    const { needs, ignores } = relationsOf(held, keeper, other);
    needs(held, [keeper[0]], /field manager keeper/);
    ignores(held, other);
  });

  test("needs its server although another controller of the project, or whoever applied it, looks likelier", () => {
    const server = controller("server", [rule("*", "*", "*")]);
    const generator = controller("generator", [rule("acme.io", ["widgets", "widgetsets/status"], WRITE)]);
    relationsOf(definition, instance, server, generator).needs(instance, server);
    const held = finalized(secret({ ...at, name: "held" }), "keeper", "server");
    const keeper = controller("keeper", [rule("", "secrets", WRITE)]);
    relationsOf(held, server, keeper).needs(held, keeper);
  });

  test("needs the other parts of its server's install, and the Services that it calls", () => {
    const labels = { "app.kubernetes.io/part-of": "acme" };
    const server = controller("acme", serving, { labels, args: ["--cache=cache.system.svc:6379"] });
    const parts = [
      ...controller("repo", [], { labels }),
      inFrontOf("repo"),
      ...controller("cache", []),
      inFrontOf("cache"),
    ];
    const unrelated = [...controller("dns", []), inFrontOf("dns")];
    const { needs, ignores } = relationsOf(definition, instance, server, parts, unrelated);
    needs(instance, parts);
    ignores(instance, unrelated);
  });

  test("needs the settings that its server only watches", () => {
    const settings = [
      crd({ group: "acme.io", kind: "Profile" }),
      manifest("acme.io/v1", "Profile", { ...at, name: "p" }),
    ];
    const server = controller("acme", [...serving, rule("acme.io", "profiles", READ)]);
    relationsOf(definition, instance, server, settings).needs(instance, settings);
    relationsOf(definition, instance, controller("acme", serving), settings).ignores(instance, settings);
  });

  test("and its server need the Node on which alone that server runs", () => {
    const server = controller("acme", serving);
    const [home, spare] = ["home", "spare"].map((name) => manifest("v1", "Node", { name }));
    const { needs, ignores } = relationsOf(definition, instance, server, runningPodOf(server[0], "home"), home, spare);
    needs(instance, [home]);
    needs(server[0], [home]);
    ignores(instance, [spare]);
  });
});

describe("a claim", () => {
  const disk = csiDriverInstall({ name: "disk.acme.io", namespace: "system" });
  const data = claim({ ...at, name: "data", storageClass: "disk-acme-io" });

  test("needs all of its driver and none of another", () => {
    const file = csiDriverInstall({ name: "file.acme.io", namespace: "system" });
    const { needs, ignores } = relationsOf(disk, file, data);
    needs(data, disk);
    needs(data, only(disk, "Deployment"), /is its controller plugin/);
    needs(data, only(disk, "DaemonSet"), /is its node plugin/);
    needs(only(disk, "Deployment")[0], only(disk, "StorageClass"));
    ignores(data, file);
  });

  test("needs plugins that an operator's Deployment owns", () => {
    const operator = deployment({ name: "operator", namespace: "system" });
    const owned = disk.map((one) => ({ ...one, metadata: { ...one.metadata, ...ownedBy(operator) } }));
    relationsOf(operator, owned, data).needs(data, only(disk, "Deployment", "DaemonSet"), /is its/);
  });

  test("needs the manager that its plugin calls, and the records that it writes", () => {
    const volumes = [{ name: "socket", hostPath: { path: "/var/lib/kubelet/plugins/disk.acme.io" } }];
    const plugin = controller("plugin", serving, { volumes, args: ["--manager-url=http://backend/v1"] });
    const backend = [...controller("backend", []), inFrontOf("backend"), definition, widget("volume", "system")];
    relationsOf(only(disk, "StorageClass"), plugin, backend, data).needs(data, backend);
  });

  test("needs a provisioner that is no CSI driver", () => {
    const local = claim({ ...at, name: "local", storageClass: "local" });
    const provisioner = controller("local", [rule("", "persistentvolumes", ["create", "delete"])]);
    const localClass = storageClass({ name: "local", provisioner: "acme.io/local" });
    const { needs, ignores } = relationsOf(disk, data, local, localClass, provisioner);
    needs(local, provisioner);
    ignores(local, disk);
    ignores(data, provisioner);
  });

  test("leaves a volume that needs the Secrets which it names", () => {
    const [detach, remove] = ["detach", "remove"].map((name) => secret({ name, namespace: "system" }));
    const key = "volume.kubernetes.io/provisioner-deletion-secret-name";
    const annotations = { [key]: "remove", [`${key}space`]: "system" };
    const csi = { driver: "disk.acme.io", controllerPublishSecretRef: detach.metadata };
    const volume = manifest("v1", "PersistentVolume", { name: "pv", annotations }, { spec: { csi } });
    relationsOf(volume, detach, remove).needs(volume, [detach, remove]);
  });
});

test("an Ingress with no finalizer yet needs its controller, and both need the class", () => {
  const install = loadBalancerInstall({ name: "lb", namespace: "system" });
  const web = ingress({ ...at, name: "web", className: "lb" });
  const { needs } = relationsOf(install, web);
  needs(web, install);
  needs(only(install, "Deployment")[0], only(install, "IngressClass"));
});

describe("a backend", () => {
  const backend = [...controller("acme", serving), inFrontOf("acme")];
  const clientConfig = { service: { namespace: "system", name: "acme" } };
  const rules = [{ apiGroups: ["acme.io"], resources: ["widgets"], operations: ["DELETE"] }];
  const configuration = manifest(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    { name: "acme" },
    { webhooks: [{ failurePolicy: "Fail", clientConfig, rules }] },
  );

  test("outlives its webhook configuration and its APIService", () => {
    const spec: Json = { group: "api.acme.io", ...clientConfig };
    const apiService = manifest("apiregistration.k8s.io/v1", "APIService", { name: "v1.api.acme.io" }, { spec });
    const { needs } = relationsOf(backend, configuration, apiService);
    needs(configuration, backend);
    needs(apiService, backend);
  });

  test("outlives the CRD that it converts for, and its instances", () => {
    const converted = { ...definition, spec: { ...definition.spec, conversion: { webhook: { clientConfig } } } };
    const { needs } = relationsOf(backend, converted, instance);
    needs(converted, backend, /conversion webhook/);
    needs(instance, only(backend, "Service"), /conversion webhook/);
  });

  test("that runs keeps its webhook for the objects it serves; a dead one's webhook goes first", () => {
    const node = manifest("v1", "Node", { name: "node-1" });
    const working = relationsOf(backend, node, runningPodOf(backend[0]), configuration, definition, instance);
    assert.equal(working.between(instance, configuration)?.strength, Strength.guess);
    working.ignores(configuration, [instance]);
    const dead = relationsOf(backend, configuration, definition, instance);
    dead.needs(configuration, [instance], /no backend/);
    dead.ignores(instance, [configuration]);
  });
});
