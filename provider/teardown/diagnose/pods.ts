import { elapsed } from "../../contract/policy-text";
import { kubectlOn, type Verdict } from "../../contract/verdict";
import { bodyOf } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { nameOf, toRef, type LiveObject } from "../../objects/object";
import { listed, named } from "../../objects/text";
import type { World } from "../../objects/world";
import { podsToDrainFrom } from "../../relations/admission/eviction";
import { csiPlugins, missingDriversOf } from "../../relations/storage/csi-plugins";
import { driversOf, driversOnNode, handleOf } from "../../relations/storage/drivers";
import { grantOf } from "../../relations/controllers/rbac";
import { backingOf, claimsOf, volumeOf } from "../../relations/storage/volumes";
import { isFinished, nodeOf } from "../../relations/workloads";
import { isClosed, nodeOutage } from "../../relations/running";
import { rooted, Urgency, type Blocker, type DiagnosisInput, type Group, type Status } from "./blocker";
import { troubleOf } from "./workload-trouble";

/** Kubelet takes a moment after the grace period to kill the containers and to unmount. */
const OVERDUE_MS = 30_000;

/** What keeps kubelet from letting a terminating pod go. */
export function kubeletBlockers({ world, now }: DiagnosisInput, pod: LiveObject): Blocker[] {
  const node = nodeOf(pod);
  if (node === undefined) return [];
  // A finished pod with a finalizer may be one that kubelet has let go of already.
  const mayBeDone = isFinished(pod) && pod.finalizers.length > 0;
  if (nodeOutage(world, node) && !mayBeDone)
    return [deadNode(world, "waits for its node to confirm that it stopped", node)];
  const missing = missingDriversOf(world, pod).map((driver) => {
    const claim = claimsOf(world, pod).find((one) => driversOf(world, one).includes(driver));
    return missingDriver(world, `cannot unmount ${claim ? `claim ${claim.name}` : "its inline volume"}`, driver);
  });
  if (missing.length > 0 || mayBeDone) return missing;
  const overdue = now - (pod.deletedAt ?? now);
  const text = isFinished(pod) ? "has stopped, and waits to be cleaned up" : "is still stopping";
  if (overdue < OVERDUE_MS) {
    const rest = overdue <= -1000 ? `, and the pod's grace period ends in ${elapsed(Math.round(-overdue / 1000))}` : "";
    const cause = `The kubelet is at work${rest}`;
    return [
      rooted(text, "stopping", () => ({
        code: "pod-stopping",
        cause,
        advice: [{ text: "Wait for the pod to stop." }],
      })),
    ];
  }
  return [
    rooted(text, "overdue", (pods) => ({
      code: "pod-stopping",
      cause: `The kubelet on ${named("node", pods.map(nodeOf))} has not finished, although the grace period is over`,
      advice: [
        { text: "Read that kubelet's log: a container that cannot be killed or a hung unmount is the usual cause." },
      ],
    })),
  ];
}

export function podStatus(world: World, pod: LiveObject): Status {
  const node = nodeOf(pod);
  const outage = nodeOutage(world, node);
  if (outage) return [Urgency.trouble, `node ${node} ${outage}`];
  const [driver] = missingDriversOf(world, pod);
  if (driver) return [Urgency.trouble, `CSI driver ${driver} has no running pod on its node`];
  return [Urgency.work, isFinished(pod) ? "its node is cleaning up" : "stopping"];
}

/** The node of a pod or an attachment. */
export function placeOf(object: LiveObject): string | undefined {
  return nodeOf(object) ?? bodyOf(object, KIND.attachment).spec?.nodeName;
}

export function deadNode(world: World, text: string, name: string): Blocker {
  const outage = nodeOutage(world, name);
  return rooted(text, `node ${name}`, (): Verdict => {
    const node = world.find(KIND.node, name);
    const cause = `Node ${name} ${outage}`;
    if (!node)
      return { code: "node-dead", cause, advice: [{ text: "Kubernetes removes the node's pods within minutes." }] };
    const taint = [
      "taint",
      "node",
      name,
      "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute",
      "--overwrite",
    ] as const;
    const force =
      "Only if the machine is powered off, mark it out of service, which deletes its pods. One that still runs could corrupt its disks:";
    const mark = { text: force, kubectl: taint, deletes: podsToDrainFrom(world, node).map(toRef) };
    return { code: "node-dead", cause, advice: [{ text: "Bring the node back." }, mark] };
  });
}

export function missingDriver(world: World, text: string, driver: string): Blocker {
  return rooted(text, `driver ${driver}`, (objects) => judgeMissingDriver(world, driver, objects));
}

function judgeMissingDriver(world: World, driver: string, objects: Group): Verdict {
  const nodes = distinct(objects.map(placeOf));
  const plugin = csiPlugins(world).find((one) => one.role === "node" && one.driver === driver)?.workload;
  const trouble = plugin && troubleOf(world, plugin);
  const isListed = nodes.every((node) => driversOnNode(world, node).includes(driver));
  const volumes = objects.flatMap((one) => [
    volumeOf(world, one),
    ...claimsOf(world, one).map((claim) => backingOf(world, claim)),
  ]);
  const handles = volumes.filter((volume) => volume && driversOf(world, volume).includes(driver)).map(handleOf);
  const isLost = plugin === undefined || plugin.deletedAt !== undefined || isClosed(world, plugin.namespace);
  const where = isClosed(world, plugin?.namespace ?? formerNamespaceOf(world, driver)) ? " in another namespace" : "";
  const repair = isLost
    ? { text: `Reinstall the driver${where}; the unmount then follows within about 2 minutes.` }
    : (trouble?.advice ?? kubectlOn("See why the driver has no pod there, and repair it:", "describe", plugin));
  const force = `Do not force the deletion: that would leave ${listed(handles) || "the volume"} mounted.`;
  // The node still lists the driver, so it may run there outside any pod.
  const isGuess = plugin === undefined && isListed;
  return {
    code: "driver-missing",
    cause: `CSI driver ${driver} has no running pod on ${named("node", nodes)}${isGuess ? ", and is probably gone" : ""}`,
    certainty: isGuess ? "guess" : "evidence",
    notes: plugin && trouble && !isLost ? [`${nameOf(plugin)} ${trouble.state}.`] : [],
    advice: [repair, { text: force }],
  };
}

/** Where the driver was installed, judging by what is left of it: its controller, or the binding of its account. */
function formerNamespaceOf(world: World, driver: string): string | undefined {
  const controller = csiPlugins(world).find((one) => one.driver === driver)?.workload;
  if (controller !== undefined) return controller.namespace;
  const isDrivers = (binding: LiveObject): boolean =>
    grantOf(world, binding).rules.some(({ resources = [] }) => resources.includes("volumeattachments/status"));
  return world
    .all(KIND.clusterRoleBinding)
    .filter(isDrivers)
    .flatMap((binding) => bodyOf(binding, KIND.clusterRoleBinding).subjects ?? [])
    .find(({ name, namespace }) => isClosed(world, namespace) && !world.find(KIND.account, name, namespace))?.namespace;
}
