import type { Json, KubeObject } from "../api";
import { accountWithRights, manifest, READ, rule } from "./basics";
import { SNAPSHOT_API, SNAPSHOT_GROUP, storageClass } from "./storage";
import { daemonSet, deployment, toleration } from "./workloads";

export interface CsiDriverInstallOptions {
  name: string;
  namespace: string;
  attachRequired?: boolean;
  /** Adds a VolumeSnapshotClass. Apply `snapshotCrds()` first. */
  snapshots?: boolean;
  /** Added nodes that the node plugin runs on too. */
  nodes?: string[];
  /** The platform runs the controller plugin outside the cluster. */
  hosted?: boolean;
  /** The node plugin is part of every node's image, and has no pod. */
  builtIn?: boolean;
}

export function csiDriverNames(driver: string) {
  const base = driver.replaceAll(".", "-");
  return { className: base, controller: `${base}-controller`, node: `${base}-node` };
}

/** Shaped like a real driver's chart, since the product infers the order from such evidence. */
export function csiDriverInstall(options: CsiDriverInstallOptions): KubeObject[] {
  const { name, namespace, attachRequired = true, snapshots = false, nodes = [] } = options;
  const { className, controller, node } = csiDriverNames(name);
  const socket = { name: "socket-dir", mountPath: "/csi" };
  const plugin = (mode: string, ...mounts: Json[]) => ({
    name: "plugin",
    image: `registry.example.com/${className}:1.0`,
    args: [mode, "--endpoint=unix:///csi/csi.sock"],
    volumeMounts: [socket, ...mounts],
  });
  const sidecar = (name: string, image = name, args: string[] = []) => ({
    name,
    image: `registry.example.com/sig-storage/${image}:v5.0.0`,
    args: ["--csi-address=/csi/csi.sock", ...args],
    volumeMounts: [socket],
  });
  const registrar = {
    ...sidecar("node-driver-registrar", "csi-node-driver-registrar", ["--kubelet-registration-path=$(SOCKET_PATH)"]),
    env: [{ name: "SOCKET_PATH", value: `/var/lib/kubelet/plugins/${name}/csi.sock` }],
    volumeMounts: [socket, { name: "registration-dir", mountPath: "/registration" }],
  };
  const sidecars = ["csi-provisioner", attachRequired && "csi-attacher", snapshots && "csi-snapshotter"];
  const snapshotClass = { driver: name, deletionPolicy: "Delete" };

  const all = [
    manifest(
      "storage.k8s.io/v1",
      "CSIDriver",
      { name },
      { spec: { attachRequired, volumeLifecycleModes: ["Persistent", "Ephemeral"] } },
    ),
    storageClass({ name: className, provisioner: name }),
    ...(snapshots ? [manifest(SNAPSHOT_API, "VolumeSnapshotClass", { name: className }, snapshotClass)] : []),
    ...accountWithRights(controller, namespace, [
      rule("", "persistentvolumes", [...READ, "create", "patch", "delete"]),
      rule("", "persistentvolumeclaims", [...READ, "update"]),
      rule("", "events", ["create", "patch"]),
      rule("storage.k8s.io", ["storageclasses", "csinodes"], READ),
      rule("storage.k8s.io", "volumeattachments", [...READ, "patch"]),
      rule("storage.k8s.io", "volumeattachments/status", "patch"),
      ...(snapshots
        ? [
            rule(SNAPSHOT_GROUP, "volumesnapshotclasses", READ),
            rule(SNAPSHOT_GROUP, "volumesnapshots", [...READ, "update"]),
            rule(SNAPSHOT_GROUP, "volumesnapshotcontents", [...READ, "update", "patch"]),
            rule(SNAPSHOT_GROUP, "volumesnapshotcontents/status", ["update", "patch"]),
          ]
        : []),
    ]),
    ...accountWithRights(node, namespace, [rule("", "nodes", "get")]),
    deployment({
      name: controller,
      namespace,
      account: controller,
      volumes: [{ name: "socket-dir", emptyDir: {} }],
      podSpec: { containers: [plugin("controller"), ...sidecars.flatMap((name) => (name ? [sidecar(name)] : []))] },
    }),
    daemonSet({
      name: node,
      namespace,
      account: node,
      volumes: [
        { name: "kubelet-dir", hostPath: { path: "/var/lib/kubelet" } },
        { name: "socket-dir", hostPath: { path: `/var/lib/kubelet/plugins/${name}/` } },
        { name: "registration-dir", hostPath: { path: "/var/lib/kubelet/plugins_registry/" } },
      ],
      podSpec: {
        containers: [plugin("node", { name: "kubelet-dir", mountPath: "/var/lib/kubelet" }), registrar],
        tolerations: nodes.length ? nodes.map(toleration) : undefined,
      },
    }),
  ];
  const podless = [options.hosted && controller, options.builtIn && node];
  return all.filter(({ metadata }) => !podless.includes(metadata.name));
}
