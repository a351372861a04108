import fc from "fast-check";
import type { KubeObject } from "../rig/api";
import { configMap, crd, manifest, namespace, rule, secret, WRITE } from "../rig/manifests/basics";
import { csiDriverInstall } from "../rig/manifests/csi-driver-install";
import { service } from "../rig/manifests/networking";
import { claim, claimVolume } from "../rig/manifests/storage";
import { deployment } from "../rig/manifests/workloads";
import { controller, finalized, idOf, ownedBy, runningPodOf, widget } from "./worlds";

/** A random cluster, with what truly needs what. The builder knows that, and asks no rule of the product. */
export interface Platform {
  objects: KubeObject[];
  needs: [user: string, needed: string][];
}

export const NAMESPACES = ["a", "b", "c"];
export const KEEP = { "helm.sh/resource-policy": "keep" };

const place = fc.constantFrom(...NAMESPACES);
const rarely = fc.nat(9).map((value) => value === 9);
const few = <T>(item: fc.Arbitrary<T>, maxLength: number) => fc.array(item, { maxLength });
const user = { namespace: place, of: fc.nat(2), kept: rarely };

const blueprint = fc.record({
  drivers: few(place, 2),
  operators: few(
    fc.record({
      namespace: place,
      rights: fc.constantFrom("status", "named", "wildcard"),
      webhook: fc.constantFrom("none", "admission", "conversion"),
      /** It keeps its own state on this driver's disk. */
      disk: fc.option(fc.nat(1)),
    }),
    3,
  ),
  widgets: few(fc.record({ ...user, makesApp: rarely }), 5),
  apps: few(fc.record({ ...user, declares: fc.boolean() }), 3),
  notes: few(fc.record({ ...user, owners: few(fc.nat(), 3) }), 10),
});

type Blueprint = typeof blueprint extends fc.Arbitrary<infer Value> ? Value : never;

class Builder implements Platform {
  readonly objects: KubeObject[] = NAMESPACES.map((name) => namespace(name));
  readonly needs: Platform["needs"] = [];
  private readonly drivers: KubeObject[][] = [];
  private readonly operators: KubeObject[][] = [];
  private readonly possibleOwners: KubeObject[] = [];

  constructor({ drivers, operators, widgets, apps, notes }: Blueprint) {
    drivers.forEach((namespace, index) => {
      this.drivers.push(this.add(...csiDriverInstall({ name: `disk${index}.example.org`, namespace })));
    });
    operators.forEach((one, index) => this.addOperator(one, `operator${index}`));
    widgets.forEach((one, index) => this.addWidget(one, `widget${index}`));
    apps.forEach((one, index) => this.addApp(one, `app${index}`));
    this.addNotes(notes);
    for (const object of this.objects) {
      if (object.metadata.namespace) this.need(object, [namespace(object.metadata.namespace)]);
    }
  }

  private add(...objects: KubeObject[]): KubeObject[] {
    this.objects.push(...objects);
    return objects;
  }

  private need(user: KubeObject, needed: KubeObject[]): void {
    for (const one of needed) this.needs.push([idOf(user), idOf(one)]);
  }

  private addOperator({ namespace, rights, webhook, disk }: Blueprint["operators"][number], name: string): void {
    const group = `${name}.io`;
    const resources = { status: ["widgets", "widgets/status"], named: ["widgets"], wildcard: ["*"] }[rights];
    const volumes = [{ name: "key", secret: { secretName: name } }];
    const [workload, ...rbac] = controller(name, [rule(group, resources, WRITE)], { namespace, volumes });
    const support = [...rbac, secret({ name, namespace })];
    const definition = crd({ group, kind: "Widget" });
    this.operators.push(this.add(definition, workload, ...support));
    this.need(workload, support);
    this.run(workload, disk);
    if (webhook === "none") return;
    const backend = [workload, ...this.add(service({ name, namespace, spec: { selector: { app: name } } }))];
    const clientConfig = { service: { name, namespace } };
    if (webhook === "conversion") {
      definition.spec.conversion = { webhook: { clientConfig } };
      return this.need(definition, backend);
    }
    const webhooks = [{ failurePolicy: "Fail", clientConfig }];
    const [configuration] = this.add(
      manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", { name }, { webhooks }),
    );
    this.need(configuration, backend);
  }

  private addWidget({ namespace, of, kept, makesApp }: Blueprint["widgets"][number], name: string): void {
    const operator = this.operators[of];
    if (!operator) return;
    const { group } = operator[0].spec;
    const object = finalized(widget(name, namespace, group, { annotations: kept ? KEEP : {} }), `${group}/cleanup`);
    this.possibleOwners.push(...this.add(object));
    this.need(object, operator);
    if (makesApp) this.run(this.add(deployment({ name, namespace, ...ownedBy(object) }))[0], 0);
  }

  private addApp({ namespace, of, kept, declares }: Blueprint["apps"][number], name: string): void {
    const dependsOn = { "config.kubernetes.io/depends-on": `/namespaces/a/ConfigMap/${name}` };
    const app = deployment({ name, namespace, annotations: { ...(kept && KEEP), ...(declares && dependsOn) } });
    this.possibleOwners.push(...this.add(app));
    if (declares) this.need(app, this.add(configMap({ name, namespace: "a" })));
    this.run(app, of);
  }

  /** Gives the workload a pod, and a bound and attached volume if there is such a driver. */
  private run(workload: KubeObject, driverIndex: number | null): void {
    const driver = driverIndex === null ? undefined : this.drivers[driverIndex];
    if (!driver) return void this.add(runningPodOf(workload));
    const { name, namespace } = workload.metadata;
    const { spec } = workload.spec.template;
    spec.volumes = [...(spec.volumes ?? []), claimVolume(name)];
    const [driverName, className] = driver.map(({ metadata }) => metadata.name);
    const data = claim({ name, namespace, storageClass: className });
    const annotations = { "pv.kubernetes.io/provisioned-by": driverName };
    const volumeSpec = {
      csi: { driver: driverName },
      claimRef: { name, namespace, uid: idOf(data) },
      storageClassName: className,
      persistentVolumeReclaimPolicy: "Delete",
    };
    const attachmentSpec = { attacher: driverName, nodeName: "node-1", source: { persistentVolumeName: name } };
    const [pod, , volume, attachment] = this.add(
      runningPodOf(workload),
      data,
      manifest("v1", "PersistentVolume", { name, annotations }, { spec: volumeSpec }),
      manifest("storage.k8s.io/v1", "VolumeAttachment", { name }, { spec: attachmentSpec }),
    );
    this.need(pod, [data, attachment]);
    this.need(data, [volume]);
    this.need(attachment, [volume]);
    const running = driver.filter(({ kind }) => kind !== "StorageClass");
    for (const one of [pod, attachment]) this.need(one, running);
    for (const one of [data, volume]) this.need(one, driver);
  }

  /** ConfigMaps with up to three owners. They may own each other, in cycles too. */
  private addNotes(blueprints: Blueprint["notes"]): void {
    const notes = blueprints.map(({ namespace, kept }, index) =>
      configMap({ name: `note${index}`, namespace, annotations: kept ? KEEP : {} }),
    );
    this.add(...notes).forEach((note, index) => {
      const near = [...this.possibleOwners, ...notes].filter(
        (one) => one !== note && one.metadata.namespace === note.metadata.namespace,
      );
      const owners = new Set(near.length === 0 ? [] : blueprints[index].owners.map((at) => near[at % near.length]));
      Object.assign(note.metadata, ownedBy(...owners));
    });
  }
}

export const platforms: fc.Arbitrary<Platform> = blueprint.map((one) => {
  const { objects, needs } = new Builder(one);
  return { objects, needs, [fc.toStringMethod]: () => JSON.stringify(one) };
});
