// Generated clusters that a teardown refuses, and the means to read the commands that it then prints.
import fc from "fast-check";
import { parseArguments } from "../../provider/cli/arguments";
import { prepareJob } from "../../provider/cli/job";
import { commandsFor } from "../../provider/cli/rerun";
import { planFields } from "../../provider/report/json";
import { renderRefusedPlan } from "../../provider/report/plan";
import { planTeardown } from "../../provider/teardown/index";
import type { KubeObject } from "../rig/api";
import { crd, manifest, namespace, rule } from "../rig/manifests/basics";
import { loadBalancerService } from "../rig/manifests/networking";
import { appliedBy, kustomization, KUSTOMIZE, kustomizeController } from "./gitops-objects";
import { MemoryCluster } from "./memory-cluster";
import { disk } from "./selecting";
import { controller, finalized, idOf, ownedBy, runningPodOf, widget } from "./worlds";

export const GROUPS = ["acme.io", "bolt.io"];
export const WHOLE = "--whole-cluster --context c";
const MARKS = {
  none: {},
  kept: { annotations: { "helm.sh/resource-policy": "keep" } },
  managed: { labels: { "app.kubernetes.io/managed-by": "pulumi" } },
};

const mark = fc.constantFrom<keyof typeof MARKS>("none", "none", "none", "kept", "managed");
export const blueprints = fc.record({
  target: fc.constantFrom(
    ...[
      "namespace/shop",
      "customresourcedefinition/widgets.acme.io",
      "--api-group acme.io",
      "--csi-driver disk.io",
      "--load-balancers",
    ],
    ...[WHOLE, WHOLE, `${WHOLE} --external Widget.acme.io=delete`, `${WHOLE} --volumes keep`],
  ),
  widgets: fc.array(fc.record({ group: fc.constantFrom(...GROUPS), mark }), { maxLength: 5 }),
  claims: fc.array(fc.record({ mark, owner: fc.option(fc.nat(), { freq: 2 }), isMounted: fc.boolean() }), {
    maxLength: 4,
  }),
  balancers: fc.array(mark, { maxLength: 2 }),
});

/** What no policy lifts, so that the advice is a kubectl command. */
export const OBSTACLES = [
  "stopped operator",
  "parent that heals",
  "suspended parent",
  "parents of another cluster",
  "volumes deleted first",
  "claims deleted in use",
] as const;

export type Blueprint = Omit<typeof blueprints extends fc.Arbitrary<infer Value> ? Value : never, "target"> & {
  obstacle?: (typeof OBSTACLES)[number];
};

/** A printed command spells out a UID, so it must look like one. */
const withPlainUids = (object: KubeObject): KubeObject =>
  JSON.parse(
    JSON.stringify({ ...object, metadata: { ...object.metadata, uid: idOf(object) } }, (key, value) =>
      key === "uid" ? value.replace(/\W/g, "-") : value,
    ),
  );

/** Its controllers finalize everything while they work, and a claim's volume goes with the claim. */
export function clusterOf(blueprint: Blueprint) {
  const { obstacle } = blueprint;
  const cluster = Object.assign(new MemoryCluster(), { objectsPut: [] as KubeObject[], operatorsWork: true });
  const put = (...objects: KubeObject[]) => {
    cluster.objectsPut.push(...objects);
    cluster.put(objects.map(withPlainUids));
  };
  /** Once the object is deleted, the action runs as soon as the condition holds. */
  const afterDelete = (object: KubeObject, condition: () => boolean, action: () => unknown) => {
    const attempt = (left: number) =>
      cluster.clock.after(3, () => (condition() ? action() : left > 0 && attempt(left - 1)));
    cluster.onDelete(object, () => attempt(120));
  };
  const finalizeWhen = (object: KubeObject, condition: () => boolean, then?: () => unknown) =>
    afterDelete(object, condition, () => (then?.(), cluster.remove(object)));

  put(namespace("shop"), namespace("kube-system"));
  for (const group of GROUPS) {
    const replicas = obstacle === "stopped operator" ? 0 : 1;
    const install = controller(group.split(".")[0], [rule(group, ["widgets", "widgets/status"], "*")], { replicas });
    put(...install, crd({ group, kind: "Widget" }), ...(replicas ? [runningPodOf(install[0])] : []));
  }
  const hasParent = obstacle === "parent that heals" || obstacle === "suspended parent";
  const home = obstacle === "suspended parent" ? "shop" : "flux-system";
  const widgets = blueprint.widgets
    .map(({ group, mark }, index) =>
      finalized(widget(`w${index}`, "shop", group, MARKS[mark]), `${group}/cleanup`, group.split(".")[0]),
    )
    .map((one) => (hasParent ? appliedBy(KUSTOMIZE, one, "apps", home) : one));
  const balancers = blueprint.balancers.map((mark, index) =>
    finalized(
      loadBalancerService({ name: `web${index}`, namespace: "shop", ...MARKS[mark] }),
      "service.kubernetes.io/load-balancer-cleanup",
    ),
  );
  put(...widgets, ...balancers);
  for (const object of widgets) finalizeWhen(object, () => cluster.operatorsWork);
  for (const object of balancers) cluster.finalizeAfter(1, object);

  const remote = { kubeConfig: { secretRef: { name: "edge" } } };
  const outside = manifest("v1", "ConfigMap", { name: "settings", namespace: "flux-system" });
  const parents = hasParent
    ? [kustomization([...widgets, outside], { namespace: home, spec: { suspend: obstacle === "suspended parent" } })]
    : obstacle === "parents of another cluster"
      ? ["east", "west"].map((name) => kustomization([], { name, spec: remote }))
      : [];
  if (parents.length > 0) {
    const flux = kustomizeController();
    put(namespace("flux-system"), ...flux, runningPodOf(flux[0]), crd({ group: KUSTOMIZE, kind: "Kustomization" }));
    put(...parents, ...(hasParent ? [appliedBy(KUSTOMIZE, outside, "apps", home)] : []));
  }
  for (const parent of parents) {
    const pruned = () => (hasParent && !cluster.get(parent).spec.suspend ? [...widgets, outside] : []);
    finalizeWhen(
      parent,
      () => true,
      () => pruned().forEach((one) => cluster.delete(one)),
    );
  }

  for (const [index, { mark, owner, isMounted }] of blueprint.claims.entries()) {
    const parent: KubeObject | undefined = owner === null ? undefined : widgets[owner % widgets.length];
    const isPinned = isMounted && obstacle === "claims deleted in use";
    const finalizers = isPinned ? ["kubernetes.io/pvc-protection"] : undefined;
    const [claim, volume] = disk(`data${index}`, "disk.io", {
      ...MARKS[mark],
      ...(parent && ownedBy(parent)),
      finalizers,
    });
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: claim.metadata.name } }];
    const app = manifest("apps/v1", "StatefulSet", { name: `app${index}`, namespace: "shop" }, { spec: {} });
    const pod = manifest(
      "v1",
      "Pod",
      { name: `app${index}`, namespace: "shop", ...(isPinned && ownedBy(app)) },
      { spec: { volumes, nodeName: isPinned ? "node-1" : undefined } },
    );
    put(claim, volume, ...(isMounted ? [pod] : []), ...(isPinned ? [app] : []));
    const isReclaimed = () => cluster.get(volume)?.spec.persistentVolumeReclaimPolicy !== "Retain";
    finalizeWhen(
      claim,
      () => !isPinned || !cluster.get(pod),
      () => isReclaimed() && cluster.remove(volume),
    );
    if (parent)
      afterDelete(
        parent,
        () => !cluster.get(parent),
        () => cluster.delete(claim),
      );
    if (isPinned) cluster.delete(claim);
    if (obstacle === "volumes deleted first") {
      cluster.patch(volume, { metadata: { finalizers: ["kubernetes.io/pv-protection"] } });
      cluster.delete(volume);
    }
  }
  return cluster;
}

export type Generated = ReturnType<typeof clusterOf>;

/** The words of a line, as a POSIX shell splits it. */
export const wordsOf = (line: string): string[] =>
  line.match(/('[^']*'|[^ '])+/g).map((word) => word.replaceAll("'", ""));

export async function jobOf(line: string, cluster: MemoryCluster) {
  const invocation = parseArguments(wordsOf(line).slice(1), ["k8s-teardown"]);
  return prepareJob(invocation, cluster.reader, new AbortController().signal);
}

/** The commands in a message, each with the words that stand over it. Those that share their words are together. */
export function offersIn(message: string): { text: string; commands: string[] }[] {
  const offer = /^.*:\n(?: +- .*\n)*((?: +(?:kubectl|k8s-teardown|pulumi|K8S_TEARDOWN_\w+=)[^\n]*\n)+)/gm;
  return [...`${message}\n`.matchAll(offer)].map(([text, lines]) => ({
    text: text.slice(0, -lines.length),
    commands: lines.trim().split(/\n +/),
  }));
}

/** What `plan` prints for this target, and each of its ways on, with its words as they are and under `--verbose`. */
export async function refusalOf(target: string, cluster: MemoryCluster) {
  const job = await jobOf(`k8s-teardown plan ${target}`, cluster);
  const plan = await planTeardown(cluster.reader, job);
  const commands = commandsFor(job.invocation);
  const [message, verbose] = [false, true].map((verbose) => renderRefusedPlan(plan, job.title, commands, { verbose }));
  const waysIn = (text: string) => offersIn(text).filter(({ commands }) => commands[0].startsWith("k8s-teardown"));
  const ways = waysIn(message).map(({ text, commands: [command] }, index) => ({
    text,
    full: waysIn(verbose)[index].text,
    command,
  }));
  return { message, ways, json: JSON.stringify(planFields(plan, commands)) };
}
