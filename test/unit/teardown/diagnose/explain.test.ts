import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/errors/cluster-error";
import { culpritIn } from "../../../../provider/cluster/errors/culprit";
import { protectedFinalizerProblem } from "../../../../provider/contract/policy-checks";
import { KIND, parseKindKey } from "../../../../provider/objects/kinds";
import type { LiveObject } from "../../../../provider/objects/object";
import { World } from "../../../../provider/objects/world";
import { diagnose } from "../../../../provider/teardown/diagnose/diagnose";
import { unreadableFinding } from "../../../../provider/teardown/diagnose/unreadable";
import { waitingFor } from "../../../../provider/teardown/diagnose/waiting";

const NOW = 1_000_000;
/** These worlds serve no kind, so nothing is read. */
const reader = { now: () => NOW } as never;

function live(key, name, more = {}): LiveObject {
  const identity = { ...parseKindKey(key), name, namespace: "shop", uid: name, resourceVersion: "1", createdAt: 1 };
  return {
    ...identity,
    labels: {},
    annotations: {},
    finalizers: [],
    owners: [],
    managers: [],
    finalizerManagers: {},
    ...more,
  };
}

const shop = (more = {}) => live(KIND.namespace, "shop", { namespace: undefined, ...more });
const stuck = (key, name, finalizers) => live(key, name, { deletedAt: NOW - 840_000, finalizers });

test("any tangle of owners and finalizers is explained, in any order alike, with no protected release", async () => {
  const finalizers = ["foregroundDeletion", "orphan", "kubernetes.io/pvc-protection", "kubernetes", "a.io/x"];
  const shape = fc.record({
    key: fc.constantFrom(KIND.pod, KIND.claim, KIND.volume, KIND.attachment, KIND.deployment, "Widget.a.io"),
    finalizers: fc.subarray(finalizers),
    deletedAt: fc.constantFrom(undefined, NOW - 5000),
    owners: fc.subarray([0, 1, 2, 3, 4], { maxLength: 2 }),
  });
  const property = fc.asyncProperty(fc.array(shape, { minLength: 1, maxLength: 6 }), async (shapes) => {
    const objects = shapes.map(({ key, owners, ...rest }, index) =>
      live(key, `o${index}`, {
        ...rest,
        owners: owners.map((at) => ({ group: "", kind: "X", name: "x", uid: `o${at}` })),
      }),
    );
    const world = new World([shop(), ...objects], []);
    const findings = await diagnose(reader, world, objects);
    assert.ok(findings.length > 0);
    assert.deepEqual(await diagnose(reader, world, objects.toReversed()), findings);
    const releases = findings.flatMap(({ advice }) => advice.flatMap(({ remedy }) => remedy?.releaseFinalizers ?? []));
    assert.deepEqual(
      releases.filter(({ name }) => protectedFinalizerProblem(name)),
      [],
    );
    assert.equal(
      waitingFor(world, objects).reduce((sum, { count }) => sum + count, 0),
      objects.length,
    );
  });
  await fc.assert(property, { seed: 20_26, numRuns: 500 });
});

test("10,000 like objects are one finding and one status entry", async () => {
  const widgets = Array.from({ length: 10_000 }, (_, i) => stuck("Widget.a.io", `w${i}`, ["a.io/x"]));
  const namespace = shop({ deletedAt: NOW - 845_000 });
  const world = new World([namespace, ...widgets], []);
  const [finding, ...others] = await diagnose(reader, world, [namespace, ...widgets]);
  assert.deepEqual(
    [finding.chain.map(({ others, text }) => [others, text]), others],
    [
      [
        [0, "has been terminating for 14m"],
        [9999, "is blocked by finalizer a.io/x"],
      ],
      [],
    ],
  );
  assert.deepEqual(
    waitingFor(world, [namespace, ...widgets]).map(({ example, count, reason }) => [example.name, count, reason]),
    [
      ["w0", 10_000, "finalizer a.io/x, with no controller visible"],
      ["shop", 1, "Kubernetes is emptying it"],
    ],
  );
});

test("a role that may not read workloads is not told that no controller is visible", async () => {
  const widget = stuck("Widget.a.io", "w", ["a.io/x"]);
  const listFailure = {
    group: "apps",
    kind: "Deployment",
    listedIn: [],
    denied: true,
    cause: { type: "forbidden" } as const,
    reason: "cannot list deployments",
  };
  const world = new World([shop(), widget], [], [listFailure]);
  assert.equal(waitingFor(world, [widget])[0].reason, "finalizer a.io/x");
  assert.equal(
    (await diagnose(reader, world, [widget]))[0].cause,
    "Finalizer a.io/x has not been removed by its controller",
  );
});

test("a failed write is named by how it failed", async () => {
  const object = live(KIND.configMap, "a");
  for (const [failure, message, code] of [
    ["forbidden", "cannot delete configmaps", "access-denied"],
    ["denied", 'admission webhook "a.io" denied the request: no', "admission-denied"],
    ["denied", "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no", "admission-policy"],
    ["webhook", 'failed calling webhook "a.io": timeout', "webhook-down"],
    ["failed", "the server answered 500", "request-failed"],
  ] as const) {
    const failures = new Map([[object.uid, new ClusterError(failure, message, { culprit: culpritIn(message) })]]);
    const [finding] = await diagnose(reader, new World([shop(), object], []), [object], failures);
    assert.equal(finding.code, code);
    assert.ok([finding.cause, ...finding.notes].join().includes(message.slice(1)));
  }
});

test("an unreadable kind is named by why it cannot be read", () => {
  for (const [cause, code] of [
    [{ type: "forbidden" }, "access-denied"],
    [{ type: "api-service", name: "v1.a.io" }, "api-service-down"],
    [{ type: "conversion-webhook" }, "webhook-down"],
    [{ type: "failed" }, "unreadable"],
  ] as const) {
    const listFailure = {
      group: "a.io",
      kind: "Widget",
      listedIn: [],
      denied: cause.type === "forbidden",
      cause,
      reason: "no",
    };
    assert.equal(unreadableFinding(new World([], [], [listFailure]), listFailure).code, code);
  }
});
