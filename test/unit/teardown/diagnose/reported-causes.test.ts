import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { crd, manifest, secret } from "../../../rig/manifests/basics";
import { ago, deleted, event, operator, stuck, why } from "../../../support/diagnosis";
import { finalized, widget, withMetadata } from "../../../support/worlds";

const held = stuck(widget("a"));
const WAIT_OR_RELEASE = /more time|last resort/;

describe("what a running controller reports", () => {
  test("is quoted in the cause, whatever its shape, and waiting is not advised", async () => {
    for (const status of [
      { conditions: [{ type: "DeletionError", message: "the bucket is locked" }] },
      { conditions: [{ type: "Ready", status: false, message: "the bucket is locked" }] },
      { conditions: [{ type: "Deleting", status: "True", message: "waiting, as the bucket is locked" }] },
      { error: { message: "the bucket is locked" } },
      { failureMessage: "the bucket is locked" },
      { message: "cannot go on: the bucket is locked" },
    ]) {
      const { findings, text } = await why({ ...held, status }, operator());
      assert.match(findings[0].cause, /Deployment system\/acme-operator.*Widget shop\/a's status has .*is locked/);
      assert.doesNotMatch(text, /more time/);
    }
  });

  test("is no complaint if the condition is healthy or malformed, or the Event is older than the deletion", async () => {
    const conditions = [
      null,
      3,
      { type: "Degraded", status: "False", message: "x" },
      { type: "Ready", status: "True", message: "x" },
    ];
    const old = { ...event(held, "Warning", "Old", "x", 900), lastTimestamp: ago(900) };
    const { text } = await why({ ...held, status: { conditions, lastErrorTime: ago(900) } }, operator(), old);
    assert.doesNotMatch(text, /status has|Event/);
    assert.match(
      text,
      /no progress in the 14m since the deletion began[^]*last resort.*made for Widget shop\/a.*\n {2}release acme.io\/cleanup$/,
    );
  });

  test("is the denial in its status, and not an Event that has stopped repeating", async () => {
    const message = 'admission webhook "guard.acme.io" denied the request: no';
    const denied = { ...held, status: { conditions: [{ type: "Ready", status: "False", message }] } };
    const outage = event(held, "Warning", "Failed", 'failed calling webhook "old.acme.io": timeout', 700);
    const stale = { ...outage, lastTimestamp: ago(600) };
    const { codes, text } = await why(denied, operator(), stale);
    assert.deepEqual(codes, ["admission-denied"]);
    assert.doesNotMatch(text, /old\.acme\.io/);
    assert.deepEqual((await why(held, operator(), stale)).codes, ["webhook-down"]);
  });

  test("is not blamed on a missing Secret that is in the controller's namespace, or in one that the spec gives", async () => {
    const textWith = async (spec, namespace) =>
      (await why({ ...held, spec }, operator(), secret({ name: "keys", namespace }))).text;
    assert.doesNotMatch(await textWith({ secretName: "keys" }, "system"), /not exist/);
    assert.doesNotMatch(await textWith({ secretName: "keys", namespace: "vault" }, "vault"), /not exist/);
    assert.doesNotMatch(await textWith({ secretName: "keys", secretNamespace: "vault" }, "vault"), /not exist/);
    assert.match(
      await textWith({ secretName: "keys", secretNamespace: "vault" }, "shop"),
      /Secret vault\/keys, which does not/,
    );
    assert.match(await textWith({ secretName: "keys" }, "blog"), /Secret shop\/keys, which does not exist/);
  });

  test("means that it may need more time only if it is a new step", async () => {
    const step = (firstSeenAgo) => event(held, "Normal", "Deleting", "emptying the bucket", firstSeenAgo);
    const { text } = await why(held, operator(), step(5));
    assert.match(text, /Normal Event is Deleting: emptying the bucket[^]*may only need more time/);
    assert.doesNotMatch(text, /last resort/);
    assert.doesNotMatch((await why(held, operator(), step(600))).text, /more time/);
    assert.doesNotMatch((await why(held, operator(), step(5), event(held, "Warning", "No", "x"))).text, /more time/);
    assert.doesNotMatch((await why(held)).text, /give it time/);
  });

  test("may be nothing at all for an object that is paused", async () => {
    const textWith = async (value) =>
      (await why(withMetadata(held, { annotations: { "acme.io/paused": value } }), operator())).text;
    assert.match(await textWith("true"), /A guess: the controller ignores Widget shop\/a .* acme.io\/paused/);
    assert.doesNotMatch(await textWith("false"), /paused/);
  });

  test("leads to the stuck object that it names, but not to a namesake of another kind", async () => {
    const lock = deleted(finalized(manifest("other.io/v1", "Lock", { name: "b", namespace: "shop" }), "other.io/x"));
    const waiting = (message) => why(held, operator(), lock, event(held, "Normal", "Paused", message));
    assert.deepEqual((await waiting("waiting for lock b to go")).paths, ["Widget a > Lock b"]);
    assert.deepEqual((await waiting("waiting for bucket b to go")).paths, ["Widget a"]);
  });

  test("gives two like objects a finding each if they fail for different reasons", async () => {
    const other = stuck(widget("b"));
    const events = [event(held, "Warning", "Locked", "x"), event(other, "Warning", "Denied", "y")];
    const { paths } = await why(
      deleted(manifest("v1", "Namespace", { name: "shop" })),
      held,
      other,
      operator(),
      events,
    );
    assert.deepEqual(paths, ["Namespace shop > Widget a", "Namespace shop > Widget b"]);
  });
});

describe("an object that the stuck one names", () => {
  const kinds = [
    crd({ group: "acme.io", kind: "Vault" }),
    crd({ group: "cloud.io", kind: "Bucket" }),
    secret({ name: "other", namespace: "shop" }),
  ];

  test("is the cause if it is gone", async () => {
    for (const [spec, name] of [
      [{ auth: { tokenSecretRef: { name: "token", key: "k" } } }, "Secret shop/token"],
      [{ vaultName: "main" }, "Vault shop/main"],
      [{ store: { kind: "Bucket", name: "logs", namespace: "system" } }, "Bucket system/logs"],
    ] as const) {
      const { codes, text } = await why({ ...held, spec }, operator(), kinds);
      assert.deepEqual(codes, ["reference-missing"]);
      assert.match(text, new RegExp(`names ${name}, which does not exist.*probably[^]*Fix: Create ${name} again`));
      assert.doesNotMatch(text, WAIT_OR_RELEASE);
    }
  });

  test("is not if it exists, is an output, or only shares a word with another project's kind", async () => {
    const spec = { secretName: "other", bucketName: "logs", writeConnectionSecretToRef: { name: "out" }, vault: "on" };
    assert.deepEqual((await why({ ...held, spec }, operator(), kinds)).codes, ["controller-slow"]);
  });

  test("is mentioned beside a controller that is down, as it will be needed next", async () => {
    const { codes, text } = await why({ ...held, spec: { secretName: "token" } }, operator().slice(0, -1), kinds);
    assert.deepEqual(codes, ["controller-not-running"]);
    assert.match(text, /Create Secret shop\/token again[^]*last resort/);
  });
});
