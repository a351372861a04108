// The fixture is a recording of version 1, of the real CSI sidecars, snapshot controller, KubeRay and Flux. Never edit it.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { DEFAULT_POLICY, overridden } from "../../../provider/contract/request";
import { parseKindKey } from "../../../provider/objects/kinds";
import { nameOf } from "../../../provider/objects/object";
import { openRecording } from "../../../provider/recording/files";
import { RecordedReader } from "../../../provider/recording/recorded-reader";
import { explain, planTeardown } from "../../../provider/teardown/index";

const reader = new RecordedReader(
  openRecording(path.join(__dirname, "../../fixtures/recording-1/real-controllers.json")).recording,
);
const at = (kind: string, name: string, namespace?: string) => ({ ...parseKindKey(kind), name, namespace });
const CONSENT = { dependents: "delete", volumes: "delete" } as const;

async function plan(target, settings = {}) {
  const summary = await planTeardown(reader, { target, policy: overridden(DEFAULT_POLICY, settings) });
  const stageOf = (name: string) => {
    const stage = summary.stages.findIndex((steps) => steps.some(({ object }) => nameOf(object) === name));
    assert.notEqual(stage, -1, `${name} is not in the plan`);
    return stage;
  };
  return { ...summary, stageOf, codes: [...new Set(summary.refusals.map(({ code }) => code))] };
}

test("a Ray cluster goes before the Redis, the password and the operator that its clean-up needs", async () => {
  const objects = [at("Namespace", "ml"), at("Namespace", "ray-system")];
  const { stageOf } = await plan({ objects, drainNamespaces: true });
  for (const needed of [
    "Deployment ml/store",
    "Service ml/redis",
    "Secret ml/redis",
    "Deployment ray-system/kuberay-operator",
  ])
    assert.ok(stageOf("RayCluster ml/main") < stageOf(needed), needed);
});

test("a whole cluster's disk and snapshot are named, and destroyed only with consent", async () => {
  assert.ok((await plan({ wholeCluster: {} }, { dependents: "delete" })).codes.includes("data"));
  const { codes, disks, stageOf } = await plan({ wholeCluster: {} }, CONSENT);
  assert.ok(!codes.includes("data"));
  assert.deepEqual(disks.map(({ claim, handle }) => `${claim.name} ${handle.split("-")[0]}`).sort(), [
    "backup snap",
    "data-db-0 vol",
  ]);
  assert.ok(stageOf("StatefulSet shop/db") < stageOf("PersistentVolumeClaim shop/data-db-0"));
});

test("a Kustomization takes its StatefulSet along, and leaves the claim", async () => {
  const { stages, disks, codes } = await plan({
    objects: [at("Kustomization.kustomize.toolkit.fluxcd.io", "shop", "flux-system")],
  });
  assert.ok(stages[0][0].cascade.map(nameOf).includes("StatefulSet shop/db"));
  assert.deepEqual([disks, codes], [[], []]);
});

test("the one stuck object is found, and nothing else", async () => {
  const { findings } = await explain(reader, {});
  assert.deepEqual(
    findings.map(({ objects }) => objects.map(nameOf)),
    [["ConfigMap ml/held"]],
  );
});
