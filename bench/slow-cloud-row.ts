import assert from "node:assert/strict";
import { loadBalancerService, namespace, startRig, statefulSet, until } from "../test/rig";
import { Bench, teardownCommand } from "./bench";
import { target, type Row } from "./row";

const [BALANCER_MS, DETACH_MS, INSTANCE_MS] = [30_000, 20_000, 40_000];
/** A disk is detached before its instance ends. A controller's last balancer goes after its others. */
const SERIAL_SECONDS = Math.max(DETACH_MS + INSTANCE_MS, 2 * BALANCER_MS) / 1000;
const TEAMS = ["team-0", "team-1", "team-2"];

/** The controllers run on a fixed node, and each team has a launched one. It needs a control plane of its own. */
export const slowCloudRow: Row = async ({ settings }) => {
  const rig = await startRig();
  try {
    const system = { namespace: "kube-system" };
    const autoscaler = await rig.install(rig.autoscaler({ name: "scaler", ...system, terminateMs: INSTANCE_MS }));
    const driver = await rig.install(
      rig.csiDriver({ name: "disk.example.com", ...system, nodes: TEAMS, detachMs: DETACH_MS }),
    );
    const balancers = await rig.install(
      rig.loadBalancerController({ name: "balancers", ...system, deleteMs: BALANCER_MS }),
    );
    for (const team of TEAMS) {
      const place = { name: "app", namespace: team };
      await rig.api.apply(
        namespace(team),
        autoscaler.pool(team),
        statefulSet({ ...place, node: team, storageClass: driver.storageClass }),
        loadBalancerService({ ...place, className: balancers.loadBalancerClass }),
      );
    }
    const isUp = () => driver.entries("mount").length === TEAMS.length && balancers.entries().length === TEAMS.length;
    await until(isUp, { timeoutMs: 300_000 });

    const bench = await Bench.on(rig, settings);
    const name = "k8s-teardown delete --whole-cluster: 30 s for a balancer, 20 s for a detach, 40 s for an instance";
    const command = teardownCommand("delete", "--whole-cluster", "--context", "rig", "--volumes", "delete", "--yes");
    const ours = await bench.measureProcess({ name, ours: true }, command);
    assert.equal(rig.ledger.format(), "(empty)");
    const what = "A slow cloud: time over that of the longest chain that must be serial";
    return { measurements: [ours], targets: target(what, ours.seconds / SERIAL_SECONDS, "<=", 1.15) };
  } finally {
    await rig.stop();
  }
};
