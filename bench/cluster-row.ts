import assert from "node:assert/strict";
import { loadBalancerService, namespace, startRig, statefulSet, until } from "../test/rig";
import { Bench, teardownCommand, type Measurement, type Settings } from "./bench";
import { inParallel } from "./raw-client";
import { target, type Row } from "./row";

const NAMESPACES = 100;
const PATIENCE = { timeoutMs: 900_000 };
const SIZE = "100 namespaces, 200 disks and 100 load balancers";
const [STATEFUL_SETS, SERVICES, CLAIMS] = [
  "/apis/apps/v1/statefulsets",
  "/api/v1/services",
  "/api/v1/persistentvolumeclaims",
];
const [PODS, ATTACHMENTS, VOLUMES] = [
  "/api/v1/pods",
  "/apis/storage.k8s.io/v1/volumeattachments",
  "/api/v1/persistentvolumes",
];

/** A whole cluster's teardown would take the other rows' objects too, so each run has a control plane of its own. */
async function onFullCluster(settings: Settings, drain: (bench: Bench) => Promise<Measurement>): Promise<Measurement> {
  const rig = await startRig();
  try {
    const driver = await rig.install(rig.csiDriver({ name: "disk.example.com", namespace: "kube-system" }));
    const balancers = await rig.install(rig.loadBalancerController({ name: "balancers", namespace: "kube-system" }));
    await inParallel([...Array(NAMESPACES).keys()], (index) => {
      const place = { name: "app", namespace: `team-${index}` };
      return rig.api.apply(
        namespace(place.namespace),
        statefulSet({ ...place, replicas: 2, storageClass: driver.storageClass }),
        loadBalancerService({ ...place, className: balancers.loadBalancerClass }),
      );
    });
    await until(
      () => driver.entries("mount").length === 2 * NAMESPACES && balancers.entries().length === NAMESPACES,
      PATIENCE,
    );
    const measurement = await drain(await Bench.on(rig, settings));
    assert.equal(rig.ledger.format(), "(empty)");
    return measurement;
  } finally {
    await rig.stop();
  }
}

/** Workloads and load balancers at once, and the claims as soon as their volumes are detached. */
async function drainByRawRequests({ raw }: Bench): Promise<void> {
  const live = async (collection: string) =>
    (await raw.listMetadata(collection)).filter(({ namespace }) => namespace?.startsWith("team-") ?? true);
  const remove = async (collection: string) =>
    inParallel(await live(collection), ({ namespace, name, uid }) =>
      raw.delete(collection.replace(/\w+$/, `namespaces/${namespace}/$&/${name}`), uid, "Background"),
    );
  const gone = async (...collections: string[]) => {
    for (const collection of collections) await until(async () => (await live(collection)).length === 0, PATIENCE);
  };
  await Promise.all([remove(STATEFUL_SETS), remove(SERVICES)]);
  // The garbage collector would delete the pods too, but its rate limit would make this an easy time to beat.
  await remove(PODS);
  await gone(PODS, ATTACHMENTS);
  await remove(CLAIMS);
  await gone(CLAIMS, VOLUMES, SERVICES);
}

export const clusterRow: Row = async ({ settings }) => {
  const floor = await onFullCluster(settings, (bench) =>
    bench.measure({ name: `Raw requests: ${SIZE}` }, () => drainByRawRequests(bench)),
  );
  const ours = await onFullCluster(settings, (bench) => {
    const command = teardownCommand("delete", "--whole-cluster", "--context", "rig", "--volumes", "delete", "--yes");
    return bench.measureProcess({ name: `k8s-teardown delete --whole-cluster: ${SIZE}`, ours: true }, command);
  });
  const targets = [
    ...target("A whole cluster: time over that of raw requests", ours.seconds / floor.seconds, "<=", 1.5),
    ...target("A whole cluster: peak MB", ours.peakMegabytes, "<", 300),
  ];
  return { measurements: [ours, floor], targets };
};
