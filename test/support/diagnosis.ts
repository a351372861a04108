import { toLiveObject } from "../../provider/cluster/decode";
import { nextSteps } from "../../provider/report/advice";
import { renderExplanation } from "../../provider/report/explanation";
import { diagnose } from "../../provider/teardown/diagnose/diagnose";
import type { KubeObject } from "../rig/api";
import { manifest, namespace, rule, WRITE } from "../rig/manifests/basics";
import { controller, finalized, idOf, runningPodOf, worldOf, withMetadata, type Objects } from "./worlds";

const NOW = Date.parse("2026-01-01T12:00:00Z");

export const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();

export const deleted = (object: KubeObject, seconds = 840) => withMetadata(object, { deletionTimestamp: ago(seconds) });

/** Terminating for 14 minutes, under the finalizer of `operator()`. */
export const stuck = (object: KubeObject, finalizer = "acme.io/cleanup") =>
  deleted(finalized(object, finalizer, "acme-operator"));

/** A running controller of every kind in the group, then its account, role, binding and pod. */
export function operator(name = "acme-operator", rules = [rule("acme.io", "*", WRITE)]): KubeObject[] {
  const install = controller(name, rules);
  return [...install, runningPodOf(install[0])];
}

export function event(about: KubeObject, type: string, reason: string, message: string, firstSeenAgo = 5): KubeObject {
  const fields = { involvedObject: { uid: idOf(about) }, type, reason, message, lastTimestamp: ago(5) };
  const made = manifest("v1", "Event", { name: `${about.metadata.name}.${reason}`, namespace: "default" }, fields);
  return withMetadata(made, { creationTimestamp: ago(firstSeenAgo) });
}

/** Diagnoses one object among the others, in a cluster that has namespaces `shop` and `system` and node `node-1`. */
export async function why(target: KubeObject, ...others: Objects) {
  const all = [
    namespace("shop"),
    namespace("system"),
    manifest("v1", "Node", { name: "node-1" }),
    target,
    ...others.flat(),
  ];
  const world = worldOf(all);
  const reader = {
    now: () => NOW,
    get: async (_kind, object) => world.byUid(object.uid),
    list: async (kind, { fieldSelector }) => ({
      objects: all
        .filter(({ involvedObject }) => fieldSelector === `involvedObject.uid=${involvedObject?.uid}`)
        .map((one) => toLiveObject(kind, one as never, true)),
    }),
  };
  const findings = await diagnose(reader as never, world, [world.byUid(idOf(target))!]);
  const rerun = (remedy) => `release ${remedy.releaseFinalizers[0].name}`;
  const explanation = { findings, healthy: [], absent: [], warnings: [] };
  return {
    findings,
    codes: findings.map(({ code }) => code),
    paths: findings.map(({ chain }) => chain.map(({ subject }) => `${subject.kind} ${subject.name}`).join(" > ")),
    text: renderExplanation(explanation, ({ advice }) => nextSteps(advice, { rerun }), ""),
  };
}
