import assert from "node:assert/strict";
import { test } from "node:test";
import { declared } from "../../../../provider/cli/lookup";
import { DEFAULT_POLICY } from "../../../../provider/contract/request";
import { renderPlan } from "../../../../provider/report/plan";
import { planTeardown } from "../../../../provider/teardown/index";
import { configMap } from "../../../rig/manifests/basics";
import { job } from "../../../rig/manifests/workloads";
import { clusterOf } from "../../../support/generated-clusters";
import { withAdmission } from "../../../support/memory-admission";

/** The words by which a plan announces each write that is no deletion. */
const ANNOUNCED: [write: RegExp, words: string][] = [
  [/^relabel (VolumeSnapshotContent .*)/, "$1.* will get the annotation"],
  [/^relabel ConfigMap .*/, "An annotation on the objects that go last"],
  [/^release Widget .*/, "Finalizer acme.io/cleanup will be released"],
  [/^apply (Job .*)/, "run +$1"],
  [/^apply ValidatingAdmissionPolicy .*/, "an admission policy would block"],
  [/^apply ValidatingAdmissionPolicyBinding .*/, "an admission policy would block"],
];

test("a plan says every write that its run makes", async () => {
  const settings = configMap({ name: "settings", namespace: "shop" });
  const hook = job({ name: "wipe", namespace: "shop", annotations: { "helm.sh/hook": "pre-delete" } });
  const widgets = [{ group: "acme.io", mark: "none" as const }];
  const cluster = clusterOf({ widgets, claims: [], balancers: [], obstacle: "lost snapshots" });
  const admit = withAdmission(cluster).intercept;
  cluster.put(settings);
  cluster.operatorsWork = false;
  cluster.intercept = (request) => {
    const status = { conditions: [{ type: "Complete", status: "True" }] };
    if (request.startsWith("apply Job")) cluster.clock.after(1, () => cluster.patch(hook, { status }));
    return admit(request);
  };
  const releaseFinalizers = [{ name: "acme.io/cleanup", afterSeconds: 5 }];
  const consents = { dependents: "delete", volumes: "delete", external: "delete", hooks: "run" } as const;
  const policy = { ...DEFAULT_POLICY, ...consents, releaseFinalizers };

  const seen = new Set();
  for (const target of [
    declared(await cluster.reader.discover(), [settings, hook], "shop").target,
    { wholeCluster: {} },
  ]) {
    const plan = await planTeardown(cluster.reader, { target, policy });
    const text = [renderPlan(plan, "it", { verbose: true }), ...plan.warnings.map(({ text }) => text)].join("\n");
    const before = cluster.writes.length;
    assert.equal((await cluster.tearDown(target, policy)).result, "done");
    for (const { write } of cluster.writes.slice(before).filter(({ write }) => !write.startsWith("delete "))) {
      const [pattern, words] = ANNOUNCED.find(([one]) => one.test(write)) ?? assert.fail(`nothing announces ${write}`);
      assert.match(text, new RegExp(write.replace(pattern, words)));
      seen.add(pattern);
    }
  }
  assert.equal(seen.size, ANNOUNCED.length);
});
