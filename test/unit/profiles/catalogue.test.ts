import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { catalogue } from "../../../provider/profiles/catalogue";
import { finalizerRowOf } from "../../../provider/relations/facts";
import { worldOf } from "../../support/worlds";

const patterns = z.array(z.string().regex(/^(\*?[\w./-]+|[\w./-]+\*)$/)).min(1);
const row = z.strictObject({
  project: z.string().min(1),
  names: patterns,
  kinds: patterns.optional(),
  role: z.enum(["inside", "outside", "data", "cluster", "follows"]),
  removes: z.string().regex(/[^.]$/),
  standsFor: z.enum(["database", "backup", "cluster"]).optional(),
  hosted: z.literal(true).optional(),
  caution: z.string().endsWith(".").optional(),
  source: z.string().regex(/^https:\/\/github\.com\/[^/]+\/[^/]+\/blob\/[0-9a-f]{40}\/\S+$/),
});

function roleOf(kindKey: string, finalizer: string) {
  const [kind, ...group] = kindKey.split(".");
  return finalizerRowOf(worldOf(), { kind, group: group.join(".") }, finalizer)?.role;
}

test("every row has the catalogue's form, and links to a fixed commit", () => {
  assert.ok(catalogue().length > 100);
  for (const one of catalogue()) assert.ok(row.safeParse(one).success, JSON.stringify(one));
});

test("no two rows speak of the same finalizer on the same kind", () => {
  const keys = catalogue().flatMap(({ names, kinds = ["*"] }) =>
    names.flatMap((name) => kinds.map((kind) => `${name} on ${kind}`)),
  );
  assert.deepEqual(
    keys.filter((key, index) => keys.indexOf(key) !== index),
    [],
  );
});

test("a name matches whole, by prefix or by suffix, and only on the row's kinds", () => {
  assert.equal(roleOf("VolumeAttachment.storage.k8s.io", "external-attacher/ebs-csi-aws-com"), "outside");
  assert.equal(roleOf("CephClient.ceph.rook.io", "cephclient.ceph.rook.io"), "outside");
  assert.equal(roleOf("Queue.sqs.services.k8s.aws", "finalizers.sqs.services.k8s.aws/Queue"), "outside");
  assert.equal(roleOf("GitRepository.source.toolkit.fluxcd.io", "finalizers.fluxcd.io"), "inside");
  assert.equal(roleOf("Widget.example.com", "finalizers.fluxcd.io"), undefined);
  for (const name of ["longhorn.io/other", "finalizers.example.com", ""])
    assert.equal(roleOf("Widget.example.com", name), undefined, name);
});

test("a row for one kind wins over a row for all", () => {
  const kinds = ["Backup", "Replica", "Node", "NotYetInvented"];
  assert.deepEqual(
    kinds.map((kind) => roleOf(`${kind}.longhorn.io`, "longhorn.io")),
    ["data", "inside", "cluster", "outside"],
  );
});
